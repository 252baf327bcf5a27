"""Settings, each read from the environment variable LIKEWISE_ + its name in capitals."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from likewise_runtime.errors import InvalidArgument


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LIKEWISE_", env_ignore_empty=True, frozen=True)

    home: Path = Field(Path("~/.local/share/likewise"), description="The data folder.")
    port: int = Field(0, ge=0, le=65535, description="The gRPC port; 0 picks a free one.")
    http_port: int = Field(8420, ge=0, le=65535, description="The web app's port.")
    backbone: str = Field(
        "facebook/dinov2-small", description="A DINOv2 model: its hub name or a folder."
    )
    preset: Literal["fast", "accurate"] = Field(
        "fast", description="How closely new catalogs' images are looked at: 128 or 256 patches."
    )
    text_model: str = Field(
        "", description="A SigLIP model, such as google/siglip2-base-patch16-224. Empty is off."
    )
    allow_networks: str = Field(
        "", description="Private address ranges, comma-separated, that image URLs may point at."
    )

    host: str = Field("127.0.0.1", description="The address that servers bind.")
    peers: str = Field(
        "",
        description="Where `serve NAME` finds the other services: NAME=TARGET entries, separated "
        "by spaces, and for the rest one gRPC target with {service} in it.",
    )
    database_url: str = Field(
        "", repr=False, description="postgresql://USER:PASSWORD@HOST/DATABASE. Empty is SQLite."
    )
    redis_url: str = Field(
        "", repr=False, description="redis:// or rediss://. Empty reads events from the outbox."
    )
    blob_url: str = Field(
        "", description="s3://BUCKET/PREFIX (with the AWS_* variables) or a folder."
    )
    blob_cache_mb: int = Field(4096, ge=1, description="Local copies of S3 blobs, in the home.")
    qdrant_url: str = Field("", description="A Qdrant server. Empty is Qdrant Edge, in the home.")
    qdrant_api_key: str = Field("", repr=False, description="The Qdrant server's API key.")
    qdrant_ca_file: str = Field("", description="The authority of Qdrant's TLS certificate.")
    torchserve_url: str = Field("", description="TorchServe's inference URL. Empty is in process.")
    ray_address: str = Field("", description="A Ray cluster. Empty trains in child processes.")
    lease_seconds: float = Field(
        30, ge=1, description="How long a silent replica keeps its events and operations."
    )

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @property
    def token_budget(self) -> int:
        return {"fast": 128, "accurate": 256}[self.preset]


def load_settings(**overrides: Any) -> Settings:
    """The environment's settings, with those overrides that are not None."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problems = (f"LIKEWISE_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise InvalidArgument("; ".join(problems)) from None
