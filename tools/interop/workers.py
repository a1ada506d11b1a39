"""Starts and kills TensorFlow's own workers for the tests of the package cluster.

The arguments are the addresses of the job "worker". Each line of input is "start INDEX" or "kill INDEX", and is
answered by a line once that is done. The workers end with the input.
"""

import multiprocessing
import os
import sys
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import tensorflow as tf


def serve(index: int, ready: Connection) -> None:
    # A blocked op keeps its thread even if it is cancelled. With one for each core, a worker soon answers nothing.
    os.environ["TF_NUM_INTEROP_THREADS"] = "32"
    server = tf.distribute.Server({"worker": sys.argv[1:]}, "worker", index, "grpc")
    ready.send(server.target)
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)


def main() -> None:
    forking = multiprocessing.get_context("fork")  # TensorFlow is imported once, and has not started a thread yet.
    running: dict[int, BaseProcess] = {}
    try:
        for line in sys.stdin:
            verb, number = line.split()
            index = int(number)
            if verb == "start":
                reader, writer = forking.Pipe(duplex=False)
                running[index] = forking.Process(target=serve, args=(index, writer))
                running[index].start()
                writer.close()
                reader.recv()
            else:
                running[index].kill()
                running.pop(index).join()
            print("done", flush=True)
    finally:
        for process in running.values():
            process.kill()


if __name__ == "__main__":
    main()
