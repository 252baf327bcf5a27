"""Log lines as text or JSON, with the trace they belong to and without secrets."""

import json
import logging
import re
from datetime import UTC, datetime

from likewise.stubs import SERVICES
from likewise_runtime.settings import Settings
from likewise_runtime.telemetry import traces

_ISSUED_SECRETS = r"\blw_[a-z2-7]{12}_\w+|\blws_\w+|(?<=[Bb]earer )\S+"
_URL_PASSWORDS = re.compile(r"(://[^/\s:@]*:)[^/\s]+(?=@)")


class Formatter(logging.Formatter):
    def __init__(self, settings: Settings, component: str) -> None:
        super().__init__("%(levelname)s %(name)s: %(message)s")
        self._as_json = settings.log_format == "json"
        self._component = component
        keys = settings.admin_key.get_secret_value(), settings.service_key.get_secret_value()
        known = [re.escape(key) for key in (*keys, settings.qdrant_api_key) if key]
        self._secrets = re.compile("|".join([*known, _ISSUED_SECRETS]))

    def format(self, record: logging.LogRecord) -> str:
        if not self._as_json:
            return self._scrubbed(super().format(record))
        error = record.exc_info[1] if record.exc_info else None
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "component": self._component,
            "logger": record.name,
            "message": self._scrubbed(record.getMessage()),
        }
        if trace_id := getattr(record, "trace_id", "") or traces.trace_of(error):
            line["trace_id"] = trace_id
        if record.exc_info:
            line["exception"] = self._scrubbed(self.formatException(record.exc_info))
        return json.dumps(line)

    def _scrubbed(self, text: str) -> str:
        return _URL_PASSWORDS.sub(r"\1[secret]", self._secrets.sub("[secret]", text))


def configure_logs(settings: Settings, component: str) -> None:
    """Formats what the program's own handlers write to the terminal. It adds none."""
    root = logging.getLogger()
    for handler in root.handlers:
        if type(handler) is logging.StreamHandler:
            handler.setFormatter(Formatter(settings, component))
    logging.captureWarnings(settings.log_format == "json")
    # Other libraries' info lines hold URLs and SQL, so the level is for Likewise's loggers alone.
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    for package in ("runtime", "gateway", "cli", *SERVICES):
        logging.getLogger(f"likewise_{package}").setLevel(level)
