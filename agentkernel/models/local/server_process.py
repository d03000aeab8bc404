"""The model server's own process. It reads its settings from stdin, and ends when stdin closes.

It is run as a file and imports nothing of the package, so it does not depend on the parent's `sys.path`.
"""

import json
import os
import sys
import threading


def main() -> None:
    import xllamacpp

    settings = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    # stdout carries only the address; whatever llama.cpp prints goes to the log.
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    params = xllamacpp.CommonParams()
    params.model.path = settings["path"]
    params.api_keys = [settings["key"]]
    params.n_ctx = settings["context"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    params.cache_ram_mib = settings["cache_mib"]
    params.slot_save_path = settings["prefix_cache"]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.n_parallel = 1
    params.n_batch = 128  # an abandoned request is noticed only between batches
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = 2
    if all(device["name"] in ("CPU", "BLAS") for device in xllamacpp.get_device_info()):
        # On a CPU, flash attention writes a third slower.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # Replies repeat much of their prompt, and checking a few guessed tokens is faster than writing them.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = 3
    params.speculative.ngram_simple.size_m = 3
    server = xllamacpp.Server(params)
    print(server.listening_address, file=report, flush=True)
    watcher.join()


def _exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


if __name__ == "__main__":
    main()
