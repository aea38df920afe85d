"""`idlecost counterfactual`, under the name that the published method uses."""

import sys

from idlecost.cli.app import run

if __name__ == "__main__":
    run(["counterfactual", *sys.argv[1:]])
