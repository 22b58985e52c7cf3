"""Runs in ESPHome's Python: feeds a node through its native API, and prints its entities after each step."""

import asyncio
import json
import sys

from aioesphomeapi import APIClient, APIConnectionError


async def connect(port):
    client = APIClient("127.0.0.1", port, None)
    while True:
        try:
            await client.connect(login=True)
            return client
        except APIConnectionError:
            await asyncio.sleep(0.05)


async def run(program, port, calls, ending):
    node = await asyncio.create_subprocess_exec(program, stdout=sys.stderr)
    try:
        client = await connect(port)
        entities, actions = await client.list_entities_services()
        names, states, steps = {each.key: each.name for each in entities}, {}, asyncio.Queue()

        def note(update):
            if not update.missing_state or names[update.key] != "Forecast status":
                states[names[update.key]] = update.state
                if names[update.key] == "Forecast status":
                    steps.put_nowait(dict(states))

        client.subscribe_states(note)
        await asyncio.sleep(0.3)  # the empty states come first
        shown = []
        for action, arguments, publishes in calls:
            await client.execute_service(next(each for each in actions if each.name == action), arguments)
            if publishes:
                shown.append(await steps.get())
        await client.device_info()  # by its answer, the node has run every action
        await client.disconnect(force=True)
        return shown
    finally:
        getattr(node, ending)()
        await node.wait()


async def main(program, port, boots):
    return [state for boot in boots for state in await asyncio.wait_for(run(program, port, *boot), 90)]


if __name__ == "__main__":
    json.dump(asyncio.run(main(*json.load(sys.stdin))), sys.stdout)
