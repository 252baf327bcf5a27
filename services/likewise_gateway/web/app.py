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
from likewise_gateway.web.guards import LOOPBACK_HOSTS, Guards
from likewise_runtime.errors import ServiceError


def create_app(client: Client) -> Starlette:
    failures = (LikewiseError, ServiceError, HTTPException, Exception)
    app = Starlette(
        routes=[
            Mount(assets.PREFIX, assets.Assets()),
            *(route for area in AREAS for route in area.routes),
        ],
        middleware=[Middleware(Guards, hosts=LOOPBACK_HOSTS)],
        exception_handlers=dict.fromkeys(failures, failure_response),
    )
    app.state.client = client
    return app
