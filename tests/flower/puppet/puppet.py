"""Starting a run takes seconds, so one run serves many tests. They call it over HTTP; see puppet.js."""

import json
import time
from base64 import b64decode, b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, RecordDict
from flwr.serverapp import ServerApp
from flwr.serverapp.strategy import (
    DifferentialPrivacyClientSideAdaptiveClipping,
    DifferentialPrivacyClientSideFixedClipping,
    FedAvg,
    FedProx,
)

app = ServerApp()

PATIENCE_SECONDS = 90


def to_array(floats, shape, dtype="float32", order="C"):
    return Array(np.frombuffer(b64decode(floats), np.float32).reshape(shape).astype(dtype, order=order))


def show_arrays(record):
    arrays = {name: array.numpy() for name, array in (record or {}).items()}
    return {
        name: {"floats": b64encode(array.astype(np.float32).tobytes()).decode(), "shape": array.shape}
        for name, array in arrays.items()
    }


def show_reply(message):
    if message.has_error():
        return {"error": message.error.reason}
    return {"arrays": show_arrays(message.content.get("arrays")), "metrics": dict(message.content["metrics"])}


def count_nodes(grid):
    return len(list(grid.get_node_ids()))


def make_strategy(nodes, fixed=None, adaptive=None, mu=None):
    least = {"min_available_nodes": 1, "min_train_nodes": 1, "min_evaluate_nodes": 1}
    plain = FedAvg(**least) if mu is None else FedProx(**least, proximal_mu=mu)
    if fixed is not None:
        return DifferentialPrivacyClientSideFixedClipping(plain, 0.0, fixed, nodes)
    if adaptive is not None:
        return DifferentialPrivacyClientSideAdaptiveClipping(plain, 0.0, nodes, adaptive)
    return plain


def run_round(grid, phase, nodes, arrays, config, number, pause, strategy=None, records=None):
    deadline = time.monotonic() + PATIENCE_SECONDS

    def wait(seconds, what):
        if time.monotonic() > deadline:
            raise TimeoutError(f"The round waited in vain for {what}.")
        time.sleep(seconds)

    while count_nodes(grid) != nodes:
        wait(0.1, f"{nodes} nodes")
    strategy = make_strategy(nodes, **strategy or {})
    record = ArrayRecord({name: to_array(**array) for name, array in arrays.items()})
    if phase == "query" or records:
        content = RecordDict({name: ConfigRecord(each) for name, each in (records or {}).items()})
        messages = [Message(content, node, phase) for node in grid.get_node_ids()]
    else:
        messages = getattr(strategy, f"configure_{phase}")(number, record, ConfigRecord(config), grid)

    waiting, replies = set(grid.push_messages(messages)), []
    while waiting:
        wait(pause, "replies")
        replies += grid.pull_messages(waiting)
        waiting -= {reply.metadata.reply_to_message_id for reply in replies}
    mean = strategy.aggregate_train(number, replies)[0] if phase == "train" else None
    return {
        "replies": [show_reply(reply) for reply in replies],
        "mean": show_arrays(mean),
        "nextClippingNorm": getattr(strategy, "clipping_norm", None),
    }


@app.main()
def main(grid, _context):
    commands = {"/nodes": count_nodes, "/round": run_round, "/finish": lambda _: None}
    called = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            called.append(self.path)
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            try:
                status, answer = 200, json.dumps(commands[self.path](grid, **request))
            except Exception as error:
                status, answer = 500, repr(error)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(answer.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        print(f"The puppet has the port {server.server_port}.")
        while "/finish" not in called:
            server.handle_request()
