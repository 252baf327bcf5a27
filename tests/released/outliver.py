"""Run on the released code: keeps serving while today's code migrates the database under it."""

import os
import subprocess
import sys

from likewise import Client, LikewiseError
from tests.released import shop

MIGRATE = """
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_records
from likewise_runtime.storage.schema import migrate
migrate(open_records(Settings()))
"""


def main():
    from likewise_cli.system import System
    from likewise_runtime.settings import Settings

    with System(Settings()) as system, Client(system.address) as client:
        client.items.ingest([shop.product(item, tagged=False) for item in shop.ids(0)])
        client.operations.settle()
        client.tree.rename("root", "Before")
        client.tree.node()
        todays = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run([sys.executable, "-c", MIGRATE], env=todays, check=True)
        try:
            client.tree.rename("root", "After")
        except LikewiseError:
            print("refused")


if __name__ == "__main__":
    main()
