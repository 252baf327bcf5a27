"""Puts the web app together."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Mount

from likewise import Client
from likewise.errors import LikewiseError
from likewise_gateway.web import assets
from likewise_gateway.web.areas import AREAS
from likewise_gateway.web.failures import failure_response
from likewise_gateway.web.guards import Guards
from likewise_gateway.web.metrics import Measuring
from likewise_runtime.errors import ServiceError
from likewise_runtime.settings import Settings


def create_app(client: Client, settings: Settings) -> Starlette:
    failures = (LikewiseError, ServiceError, HTTPException, Exception)
    app = Starlette(
        routes=[
            Mount(assets.PREFIX, assets.Assets()),
            *(route for area in AREAS for route in area.routes),
        ],
        middleware=[Middleware(Measuring), Middleware(Guards, settings=settings)],
        exception_handlers=dict.fromkeys(failures, failure_response),
    )
    app.state.client = client
    app.state.needs_keys = bool(settings.admin_key)
    app.state.storefront_url = settings.storefront_url or settings.public_url
    return app
