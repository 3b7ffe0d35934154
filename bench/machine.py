"""Says which machine a table was measured on."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path


def describe() -> str:
    return f"{gpus()}, with {len(os.sched_getaffinity(0))} cores of {processor()}"


def gpus() -> str:
    lines = []
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        answer = subprocess.run(query, stdout=subprocess.PIPE, text=True, check=False)
        lines = answer.stdout.splitlines() if answer.returncode == 0 else []
    named = ["{} (driver {})".format(*line.rsplit(", ", 1)) for line in lines]
    return " and ".join(named) or "No NVIDIA GPU"


def processor() -> str:
    """Some virtual machines hide the name, and give only its numbers."""
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if facts.get("model name", "unknown") != "unknown":
        return re.sub(r"\((R|TM)\)", "", facts["model name"])
    numbers = [f"{key} {facts[key]}" for key in ("cpu family", "model") if key in facts]
    return " ".join([facts.get("vendor_id", platform.machine()), *numbers])
