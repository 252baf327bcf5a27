"""Puts the web app together."""

from starlette.applications import Starlette

from likewise import Client
from likewise_runtime.settings import Settings


def create_app(client: Client, settings: Settings) -> Starlette:
    app = Starlette()
    app.state.client = client
    app.state.settings = settings
    return app
