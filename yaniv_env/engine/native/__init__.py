"""What makes plain Python into fast machine code. No rule of the game is here."""
