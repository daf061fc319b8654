"""The compiled engine. Its public face is ``yaniv_env.Engine``."""
