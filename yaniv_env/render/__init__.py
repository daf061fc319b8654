"""A table as text or as a picture, from one seat or open-handed."""

from yaniv_env.render.image import table_image
from yaniv_env.render.scene import table_text

__all__ = ["table_image", "table_text"]
