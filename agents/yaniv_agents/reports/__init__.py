"""How results are worded, printed and drawn."""
