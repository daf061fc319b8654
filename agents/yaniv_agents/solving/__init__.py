"""Small games solved exactly: the equilibrium of one hand, and any agent's exploitability."""
