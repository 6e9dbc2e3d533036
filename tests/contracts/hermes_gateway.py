"""Serves a Hermes configuration with Hermes's own webhook adapter, and no agent behind it.

Usage: hermes_gateway.py <config.yaml> <clock file>, with HERMES_HOME set to an empty directory.
It prints JSON lines: the port, then each delivery that the adapter hands to the agent. The clock
file holds the seconds by which the adapter's clock is ahead.
"""

import asyncio
import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import yaml
from gateway.config import PlatformConfig
from gateway.platforms import webhook


class AgentlessAdapter(webhook.WebhookAdapter):
    async def handle_message(self, event):
        print(json.dumps({"id": event.message_id, "payload": event.raw_message, "prompt": event.text}), flush=True)


def only_listen(event, _arguments):
    if event in {"socket.connect", "socket.sendto", "subprocess.Popen"}:
        raise PermissionError(f"{event} is not for a receiver under test")


async def main(config, clock):
    webhook.time = SimpleNamespace(time=lambda: time.time() + float(clock.read_text()))
    adapter = AgentlessAdapter(PlatformConfig.from_dict(yaml.safe_load(config.read_text())["platforms"]["webhook"]))
    if not await adapter.connect():
        sys.exit("the adapter did not start")
    print(json.dumps({"port": adapter._runner.addresses[0][1]}), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    sys.addaudithook(only_listen)
    asyncio.run(main(*map(Path, sys.argv[1:])))
