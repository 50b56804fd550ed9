"""Real processes over real DDS, on loopback and in a domain of their own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from subt_detection.ros.fastdds import profile_environment

os.environ |= {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_LOCALHOST_ONLY": "1",  # Humble's word for it
    "ROS_PYTHON_CHECK_FIELDS": "1",  # Humble always checks the types of a message's fields; Jazzy only if asked.
    "ROS_DOMAIN_ID": str(30 + os.getppid() % 15 * 4 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 4),
}
os.environ |= profile_environment(os.environ, Path(__file__).parents[2] / "config")
PATIENCE_S = 120


class Process:
    def __init__(self, command, log):
        self._log = log
        with log.open("w") as file:
            self.handle = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT, start_new_session=True)

    @property
    def output(self):
        return self._log.read_text()

    def interrupt(self):
        """Ctrl-C, as a terminal sends it. Returns the exit status."""
        if self.handle.poll() is None:
            os.killpg(self.handle.pid, signal.SIGINT)
        return self.handle.wait(PATIENCE_S)


class Bench:
    """Starts processes, and listens with a node of its own."""

    def __init__(self, rclpy, folder):
        self._rclpy, self._folder, self.processes = rclpy, folder, []
        self.node = rclpy.create_node("bench")

    def start(self, *command):
        self.processes.append(Process(list(map(str, command)), self._folder / f"{len(self.processes)}.log"))
        return self.processes[-1]

    def start_node(self, *parameters, namespace="/", params_file=None):
        options = ["-r", f"__ns:={namespace}", *(word for parameter in parameters for word in ("-p", parameter))]
        options += ["--params-file", params_file] if params_file else []
        return self.start(sys.executable, "-m", "subt_detection.ros.node", "--ros-args", *options)

    def play(self, *arguments):
        return self.start(sys.executable, "-m", "subt_detection", "play", "--wait", *arguments)

    def listen(self, kind, topic, qos=100):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def call(self, kind, name, **request):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        reply = client.call_async(kind.Request(**request))
        self.until(reply.done)
        return reply.result()

    def until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline_s, "\n".join(process.output for process in self.processes)
            self._rclpy.spin_once(self.node, timeout_sec=0.1)


@pytest.fixture
def bench(tmp_path):
    rclpy = pytest.importorskip("rclpy")
    rclpy.init()
    bench = Bench(rclpy, tmp_path)
    yield bench
    for process in bench.processes:
        process.interrupt()
    bench.node.destroy_node()
    rclpy.shutdown()
