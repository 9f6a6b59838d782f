"""The one way to onnxruntime, and small graphs written without the `onnx` package."""

import os
from collections.abc import Sequence
from typing import Any

IR_VERSION, OPSET = 8, 17
_FLOAT32 = 1  # ONNX's number for the type.


def open_session(model: bytes | str) -> Any:
    """An `InferenceSession` on one core for a model's bytes or path, with telemetry off.

    A forked process must open its own session, and not use its parent's.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Only heeded if set before the import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # For Windows, and hosts that imported it earlier.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Errors arrive as exceptions; do not print them as well.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def graph(inputs: Sequence[str], nodes: Sequence[tuple[str, Sequence[str], str]]) -> bytes:
    """A model of float32 tensors of any shape. A node is (operator, inputs, output).

    The last node gives the model's output. The numbers below are the fields of onnx.proto.
    """
    tensor = _field(2, _field(1, _field(1, _FLOAT32)))
    parts = [_field(2, "sidtool"), _field(12, _field(1, nodes[-1][2]) + tensor)]
    parts += [_field(11, _field(1, name) + tensor) for name in inputs]
    for operator, operands, result in nodes:
        node = [*(_field(1, name) for name in operands), _field(2, result), _field(4, operator)]
        parts.append(_field(1, b"".join(node)))
    return _field(1, IR_VERSION) + _field(8, _field(2, OPSET)) + _field(7, b"".join(parts))


def _field(number: int, value: int | str | bytes) -> bytes:
    """One field of a message in Protocol Buffers' wire format."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
