"""The PettingZoo and Gymnasium environments, and what they share."""
