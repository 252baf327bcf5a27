"""Settings, each read from the environment variable LIKEWISE_ + its name in capitals."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from likewise_runtime.errors import InvalidArgument

WORD_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _strong(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if key and not re.fullmatch(r"[!-~]{24,512}", text):
        raise ValueError("use from 24 to 512 ASCII characters without spaces")
    return SecretStr(text)


Secret = Annotated[SecretStr, AfterValidator(_strong)]

_ORIGIN = r"^(https?://([A-Za-z0-9._-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?/?)?$"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LIKEWISE_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default=Path("~/.local/share/likewise"), description="The data folder.")
    port: int = Field(
        default=0,
        ge=0,
        le=65535,
        description="The gRPC port; 0 picks a free one. Unset, `serve` and `run` first try 8421.",
    )
    http_port: int = Field(default=8420, ge=0, le=65535, description="The web app's port.")
    backbone: str = Field(
        default="facebook/dinov2-small",
        description="The image model that reads new catalogs' photos: its hub name or a folder.",
    )
    preset: Literal["fast", "accurate"] = Field(
        default="fast",
        description="How closely new catalogs' images are looked at: 196 or 256 patches.",
    )
    text_model: str = Field(
        default="",
        description="A SigLIP model, such as google/siglip2-base-patch16-224. Empty is off.",
    )
    word_model: str = Field(
        default=WORD_MODEL,
        description="The sentence model that reads new catalogs' titles and descriptions: its hub "
        "name or a folder. `terms` only counts terms, with no model, and `off` reads no words.",
    )
    allow_networks: str = Field(
        default="",
        description="Private address ranges, comma-separated, that image URLs and webhooks may "
        "point at.",
    )
    change_days: float = Field(
        default=30, gt=0, le=3650, description="How long the change feed keeps a change."
    )
    webhook_retry_hours: float = Field(
        default=72,
        ge=0,
        le=720,
        description="How long a webhook's delivery is tried before it counts as failed.",
    )

    host: str = Field(default="127.0.0.1", description="The address that servers bind.")
    peers: str = Field(
        default="",
        description="Where `serve NAME` finds the other services: NAME=TARGET entries, separated "
        "by spaces, and for the rest one gRPC target with {service} in it.",
    )
    database_url: str = Field(
        default="",
        repr=False,
        description="postgresql://USER:PASSWORD@HOST/DATABASE. Empty is SQLite.",
    )
    redis_url: str = Field(
        default="",
        repr=False,
        description="redis:// or rediss://. Empty reads events from the outbox.",
    )
    blob_url: str = Field(
        default="", description="s3://BUCKET/PREFIX (with the AWS_* variables) or a folder."
    )
    blob_cache_mb: int = Field(
        default=4096, ge=1, description="Local copies of S3 blobs, in the home."
    )
    qdrant_url: str = Field(
        default="", description="A Qdrant server. Empty is Qdrant Edge, in the home."
    )
    qdrant_api_key: str = Field(default="", repr=False, description="The Qdrant server's API key.")
    qdrant_ca_file: str = Field(
        default="", description="The authority of Qdrant's TLS certificate."
    )
    qdrant_prefix: str = Field(
        default="likewise",
        pattern=r"^[a-z0-9_-]+$",
        description="Starts this deployment's collections.",
    )
    torchserve_url: str = Field(
        default="", description="TorchServe's inference URL. Empty is in process."
    )
    require_gpu: bool = Field(
        default=False,
        description="Whatever runs the models, and a Ray node, will not start without a GPU.",
    )
    ray_address: str = Field(
        default="", description="A Ray cluster. Empty trains in child processes."
    )
    ray_workers: int = Field(
        default=2, ge=1, description="How many Ray workers share a data-parallel training."
    )
    lease_seconds: float = Field(
        default=30, ge=1, description="How long a silent replica keeps its events and operations."
    )
    keep_metrics: int = Field(
        default=5, ge=1, description="How many of a lens's newest metric versions are kept."
    )
    delay_scale: float = Field(
        default=1,
        gt=0,
        le=100,
        description="Multiplies how long background work waits for more of the same.",
    )

    admin_key: Secret = Field(
        default=SecretStr(""),
        description="Turns API keys on, and is the first admin key. For the gateway.",
    )
    service_key: Secret = Field(
        default=SecretStr(""),
        description="What services present to each other; the same in all of them.",
    )
    tls_cert: Path | None = Field(
        default=None, description="The gateway's certificate chain, as PEM."
    )
    tls_key: Path | None = Field(
        default=None, description="That certificate's private key, as PEM."
    )
    public_url: str = Field(
        default="",
        pattern=_ORIGIN,
        description="Where browsers reach the web app, such as https://likewise.example.com.",
    )
    storefront_url: str = Field(
        default="",
        pattern=_ORIGIN,
        description="Where shoppers' browsers load photos, such as a CDN. Empty is the public URL.",
    )
    rate_limit: float = Field(
        default=200,
        ge=0,
        description="Calls a second that one gateway allows a key; 0 is no limit.",
    )
    probe_port: int | None = Field(
        default=None,
        ge=0,
        le=65535,
        description="A gateway port with gRPC health alone, and no TLS.",
    )
    max_connection_seconds: float = Field(
        default=300,
        ge=1,
        le=1e6,
        description="After this clients reconnect, and so find new replicas.",
    )
    shutdown_seconds: float = Field(
        default=10, ge=0, le=3600, description="How long a stopping server lets its calls finish."
    )
    metrics_port: int | None = Field(
        default=None, ge=0, le=65535, description="The port of Prometheus's /metrics. Unset is off."
    )
    log_format: Literal["text", "json"] = Field(
        default="text", description="How log lines are written."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="warning",
        description="The least level that is logged; info has a line for each failed RPC.",
    )
    otlp_endpoint: str = Field(
        default="",
        pattern=r"^(https?://\S+)?$",
        description="An OpenTelemetry collector's HTTP address. Empty exports no traces.",
    )
    trace_sample: float = Field(
        default=1, ge=0, le=1, description="The share of traces that is exported."
    )

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @property
    def token_budget(self) -> int:
        return {"fast": 196, "accurate": 256}[self.preset]


def load_settings(**overrides: Any) -> Settings:
    """The environment's settings, with those overrides that are not None."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problems = (f"LIKEWISE_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise InvalidArgument("; ".join(problems)) from None
