"""The size of a network, which its weights file records."""

from pydantic import BaseModel, ConfigDict, Field


class Shape(BaseModel):
    """The widths of the layers. The upper limits bound what a file can make us allocate."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    width: int = Field(default=128, ge=1, le=2048, description="Units in the trunk.")
    depth: int = Field(default=1, ge=0, le=8, description="Residual layers in the trunk.")
    head_width: int = Field(
        default=64, ge=1, le=1024, description="Units that score an action or a hand."
    )
    seat_width: int = Field(default=32, ge=1, le=1024, description="Units that sum up an opponent.")
