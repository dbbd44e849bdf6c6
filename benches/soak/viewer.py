"""A client that keeps asking for each of the dashboard's routes."""

import itertools
import re
import threading
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection

from soak.run import PATIENCE_S, Run
from soak.verdict import Verdict

ASK_EVERY_S = 0.2
NEEDED = {"health 200", "health 503", "metrics 200", "state 200", "picture 200"}
# A stream may have no picture yet.
ALLOWED = NEEDED | {"picture 204"}


class Viewer:
    def __init__(self, run: Run) -> None:
        def address() -> re.Match[str] | None:
            return re.search(r"Dashboard: http://([^/]+)/", "\n".join(list(run.log)))

        run.wait_until("the dashboard's address", address)
        found = address()
        assert found
        self._address = found[1]
        self._routes = ["/health", "/metrics"] + [
            f"/streams/{stream}/{what}"
            for stream in range(len(run.tally.streams))
            for what in ("state", "picture")
        ]
        self.answers = Counter[str]()
        self._is_leaving = threading.Event()
        self._thread = run.attend(self._ask)

    def _ask(self) -> None:
        for route in itertools.cycle(self._routes):
            # A connection each, so that one which the server never lets go of shows as growth.
            with closing(HTTPConnection(self._address, timeout=PATIENCE_S)) as connection:
                connection.request("GET", route)
                answer = connection.getresponse()
                answer.read()
            self.answers[f"{route.rpartition('/')[2]} {answer.status}"] += 1
            if self._is_leaving.wait(ASK_EVERY_S):
                return

    def leave(self, verdict: Verdict) -> None:
        self._is_leaving.set()
        self._thread.join()
        given = set(self.answers)
        verdict.require(given >= NEEDED, f"the dashboard never answered {sorted(NEEDED - given)}")
        verdict.require(given <= ALLOWED, f"the dashboard answered {sorted(given - ALLOWED)}")
