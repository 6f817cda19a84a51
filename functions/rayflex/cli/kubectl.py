"""`kubectl rayflex`: the same commands, with kubectl's flags and its default namespace."""

import argparse
import os
import sys

from rayflex.cli import app
from rayflex.cli.output.terminal import complain
from rayflex.model.errors import Unavailable
from rayflex.platforms.kuberay.api import context_namespace
from rayflex.settings import CURRENT

OFFLINE = ("explain", "decode", "plan", "check", "replay", "demo")


def main() -> None:
    flags = argparse.ArgumentParser("kubectl rayflex", add_help=False, allow_abbrev=False)
    flags.add_argument("--kubeconfig", default=os.environ.get("KUBECONFIG"))
    flags.add_argument("--context")
    flags.add_argument("-n", "--namespace")
    flags.add_argument("-A", "--all-namespaces", action="store_true")
    flags.add_argument("-o", "--output")
    given, words = flags.parse_known_args()
    if given.output and words[:1] == ["collect"]:
        words += ["--output", "-" if given.output == "json" else given.output]
    elif given.output:
        if given.output != "json":
            flags.error("the only format for -o is json")
        words.append("--json")
    if words and words[0] not in OFFLINE and not {"--help", "--version"} & set(words):
        try:
            usual = context_namespace(given.kubeconfig, given.context)
        except Unavailable as error:
            complain(str(error))
            sys.exit(2)
        os.environ |= {"KUBECONFIG": given.kubeconfig} if given.kubeconfig else {}
        os.environ["RAYFLEX_CONTEXTS"] = given.context or CURRENT
        os.environ["RAYFLEX_NAMESPACES"] = "" if given.all_namespaces else given.namespace or usual
    sys.argv = ["kubectl rayflex", *words]
    app.main()
