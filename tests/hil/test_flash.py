import pytest
from support.bootloader import emulate_bootloader

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build.upload import upload
from fieldcast.hil.replay import connect


def test_upload_through_the_bootloader_then_replay(board, probe_firmware, check_replay):
    with emulate_bootloader(board) as port:
        upload(probe_firmware(board.name), port)
        with connect(port, board) as device:
            device.require_model(0xC0DB5678)
            check_replay(device, 500)


def test_upload_to_another_kind_of_board(probe_firmware):
    with emulate_bootloader(BOARDS["uno"]) as port, pytest.raises(CheckError, match="is an Arduino Mega"):
        upload(probe_firmware("mega2560"), port, timeout_s=2)


def test_upload_to_a_missing_port(probe_firmware, tmp_path):
    with pytest.raises(InputError, match="Cannot open the port"):
        upload(probe_firmware("uno"), str(tmp_path / "ttyACM0"))
