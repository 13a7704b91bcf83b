"""Runs the commands of docs/commands.md, the source of --help's examples, and tests completion in bash and zsh."""

import json
import re
import shlex

import pytest
from conftest import ROOT
from ros_messages import generate_scene, make_image_message, write_bag

COMMANDS_PAGE = (ROOT / "docs/commands.md").read_text()
COMMAND_LINES = [re.sub(" +# .*", "", line) for line in COMMANDS_PAGE.splitlines() if line.startswith("bellhop")]
# Command.DemoAndDocumentedGrpcurlCommandsSucceed runs the first. The second needs TLS, which test_replica.py sets up.
COMMANDS_RUN_ELSEWHERE = ("bellhop-sim demo", "bellhop access push")


def create_input_files(shell):
    image_names = ["photos/3/kitchen/a", "photos/3/kitchen/b", "photos/3/lobby/a", "frames/1", "frames/2", "frame"]
    for seed, name in enumerate(image_names):
        (shell.directory / name).parent.mkdir(parents=True, exist_ok=True)
        generate_scene(seed % 3).save(shell.directory / f"{name}.jpg")
    shell(ROOT / ".env/bin/ffmpeg", *["-r", "1", "-i", "frames/%d.jpg", "-c:v", "mpeg4", "walk.mp4"])
    shell("cp", ROOT / "docs/panel.jpg", "lift.jpg")
    shell("cp", ROOT / "simulator/robot.urdf", ".")
    write_bag(shell.directory / "drive.bag", [(1, "/image", make_image_message(1, generate_scene(7)))])
    (shell.directory / "survey.csv").write_text("image,place,x,y,heading_deg,hfov_deg\nframe.jpg,hall,0,0,0,70\n")
    button = {"image_id": 1, "bbox": [9, 9, 30, 30], "label": "1", "category_id": 1}
    coco = {"images": [{"id": 1, "file_name": "lift.jpg"}], "annotations": [button]}
    (shell.directory / "annotations.json").write_text(json.dumps(coco))
    (shell.directory / "robot_agent").mkdir()


def start_on_free_port(shell, line):
    arguments = shlex.split(line.removesuffix("&").replace(":8080", ":0"))
    if arguments[0] == "bellhop-server":
        shell.env["BELLHOP_SERVER"] = shell.start_process(*arguments, "--listen", "127.0.0.1:0").address
    elif arguments[0] == "bellhop-sim":
        simulator = shell.start_process(*arguments, "--listen", "127.0.0.1:0", "--speed", "6").address
        settings = (ROOT / "robot_agent/agent.yaml").read_text()
        for port, address in [(50051, shell.env["BELLHOP_SERVER"]), (50052, "127.0.0.1:0"), (50053, simulator)]:
            settings = settings.replace(f"127.0.0.1:{port}", address)
        (shell.directory / "robot_agent/agent.yaml").write_text(settings)
    else:
        shell.env["BELLHOP_AGENT"] = shell.start_process(*arguments).address


def test_documented_commands_succeed_in_order(bare_shell):
    create_input_files(bare_shell)
    lease = '{"map": "office", "lease": {"lift": "east", "robot": "r1", "token": "t", "state": 2}}'
    outputs = {}
    for line in COMMAND_LINES:
        if line.startswith("bellhop lift leases"):
            bare_shell(
                "grpcurl",
                "-plaintext",
                "-d",
                lease,
                bare_shell.env["BELLHOP_SERVER"],
                "bellhop.v1.FleetService/UpdateLease",
            )
        if line.endswith("&"):
            start_on_free_port(bare_shell, line)
        elif not line.startswith(COMMANDS_RUN_ELSEWHERE):
            outputs[line] = bare_shell("bash", "-c", line)
    assert "r1" in outputs["bellhop lift leases office"]
    assert outputs["bellhop ride 2 --lift main"].startswith("arrived")
    assert "Undelete" in outputs["bellhop map history office"]


def list_subcommands(shell, *command):
    section = shell(*command, "--help").partition("SUBCOMMANDS:")[2].partition("Examples:")[0]
    return [(*command, name) for name in re.findall(r"^  (\S+)", section, re.MULTILINE)]


@pytest.mark.parametrize("program", ["bellhop", "bellhop-server", "bellhop-agent", "bellhop-sim"])
def test_help_of_each_subcommand_has_its_own_examples(bare_shell, program):
    commands = list_subcommands(bare_shell, program)
    assert commands
    for command in commands:
        commands += list_subcommands(bare_shell, *command)
        examples = bare_shell(*command, "--help").partition("Examples:")[2].strip().splitlines()
        assert examples, command
        assert all(set(command) <= set(line.split()) for line in examples), command


def test_bash_completion_lists_commands_flags_and_maps(shell):
    for name in ("office", "it's $(odd)"):
        shell("bellhop", "map", "create", name)
    server = shell.env.pop("BELLHOP_SERVER")

    def list_completions(line):
        script = f'eval "$({line.split()[0]} --completion)"; eval "set -- $(complete -p {line.split()[0]})"; $5'
        return shell("env", f"COMP_LINE={line}", f"COMP_POINT={len(line)}", "bash", "-c", script).splitlines()

    assert list_completions("bellhop l") == ["localize", "lift", "log"]
    assert list_completions("bellhop --json calibrate h") == ["hand-eye"]
    assert list_completions("bellhop localize --t") == ["--track"]
    assert list_completions("bellhop access add site r1 --role ") == ["mapper", "operator", "robot", "server"]
    assert list_completions("bellhop-server --db maps.db ba") == ["backup"]
    assert list_completions("bellhop panel ") == []
    assert shlex.split(" ".join(list_completions(f"bellhop --server {server} map show "))) == ["it's $(odd)", "office"]
    shell.env["BELLHOP_SERVER"] = server
    assert list_completions("bellhop localize --map o") == ["office"]


def test_zsh_completion_works_without_prior_compinit(bare_shell):
    script = """
        zmodload zsh/zpty
        zpty shell "$0 -f"
        zpty -w shell 'eval "$(bellhop --completion)"'
        zpty -w shell $'bellhop calib\\t--help; exit'
        zpty -r shell
    """
    zsh = ROOT / ".tools/test/bin/zsh"
    assert "hand-eye" in bare_shell(zsh, "-fc", script, zsh)
