"""Runs Home Assistant, on its own Python, from the folder and for the broker's port in the arguments.

The `hass` command would also start the web server, analytics and network discovery. This starts the core
with only MQTT, templates and automations, and answers one JSON request for each line of its input.
"""

import asyncio
import json
import logging
import sys

from homeassistant import bootstrap, config, config_entries, core, core_config, loader
from homeassistant.helpers import entity_registry
from homeassistant.helpers.json import json_dumps
from homeassistant.setup import async_setup_component


async def start(folder, port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    assert await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update(["http", "file_upload"])  # MQTT needs them only to upload certificates
    await core_config.async_process_ha_core_config(hass, settings["homeassistant"])
    for domain in ("homeassistant", "persistent_notification", "template", "automation"):
        assert await async_setup_component(hass, domain, settings)
    plain = {"set_client_cert": False, "set_ca_cert": "off"}
    broker = {"broker": "127.0.0.1", "port": port, "other_settings": plain}
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    added = await hass.config_entries.flow.async_configure(form["flow_id"], broker)
    assert added["type"] == "create_entry", added
    await hass.async_start()
    return hass


async def answer(hass, action, *arguments):
    if action == "set":
        hass.states.async_set(*arguments)
        return await hass.async_block_till_done()
    if action == "choose_unit":
        entity, unit = arguments
        options = {"unit_of_measurement": unit}
        entity_registry.async_get(hass).async_update_entity_options(entity, "sensor", options)
        return await hass.async_block_till_done()
    if action == "notifications":
        return [each["message"] for each in hass.data.get("persistent_notification", {}).values()]
    if action == "call":
        return await hass.services.async_call(*arguments, blocking=True, return_response=True)
    return {state.entity_id: {"state": state.state, **state.attributes} for state in hass.states.async_all()}


async def main():
    hass = await start(sys.argv[1], int(sys.argv[2]))
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json_dumps(await answer(hass, *json.loads(line))), flush=True)
    await hass.async_stop()


logging.basicConfig(level=logging.WARNING)
asyncio.run(main())
