"""Random sequences of real commands, against a simple model of what may be released."""

import json
import random
import tarfile
from collections import Counter

import pytest
from support.releases import EMBEDDED, save_result
from support.tiny import write_files

from tflite_forge.base.files import file_digest

PATCH = """\
--- a/tiny/two.cc
+++ b/tiny/two.cc
@@ -1 +1 @@
-int two() {{ return 2; }}
+int two() {{ return {value}; }}  // {comment}
"""
STEPS = {"edit": 2, "build": 3, "check": 6, "fail": 3, "withdraw": 3, "clean": 1, "release": 8}


class Player:
    """Each step runs a command, and changes the model as the manual says it should."""

    def __init__(self, tiny, draw):
        self.tiny, self.draw = tiny, draw
        # The patch's value decides the binaries. Its comment changes only the input key.
        self.patch, self.built = (3, "a"), None
        # By model and device for the present binaries, and also by value for all that ever were.
        self.passes, self.failures = set(), set()
        self.released, self.outcomes = {}, Counter()
        tiny.source["trees"]["tiny"]["patches"] = ["p.patch"]
        tiny.save_source()
        matrix = "axes: {profile: tiny}\nrequired_checks: {tiny: [parity]}"
        write_files(tiny.folder, {"configs/matrix.yaml": matrix})
        self.edit(self.patch)

    @property
    def standing(self):
        return {it[1:] for it in self.failures if self.built and it[0] == self.built[0]}

    @property
    def state(self):
        if not self.built:
            return "-"
        if self.standing:
            return "failed"
        if self.built != self.patch:
            return "outdated"
        return "releasable" if self.passes else "unchecked"

    def edit(self, patch=None):
        self.patch = patch or (self.draw.choice((3, 4)), self.draw.choice("ab"))
        text = PATCH.format(value=self.patch[0], comment=self.patch[1])
        write_files(self.tiny.folder, {"toolchains/patches/p.patch": text})

    def build(self):
        assert self.tiny.build(*EMBEDDED)["up_to_date"] == (self.built == self.patch)
        if not self.built or self.built[0] != self.patch[0]:
            self.passes = set()
        self.built = self.patch

    def check(self, state="passed"):
        if self.built:
            which = model, device = self.draw.choice("ab"), self.draw.choice(("qemu", "pi"))
            save_result(self.tiny.artifacts(), state, model=model, device=device)
            self.passes -= {which}
            self.failures -= {(self.built[0], *which)}
            if state == "passed":
                self.passes.add(which)
            else:
                self.failures.add((self.built[0], *which))

    def fail(self):
        self.check("failed")

    def withdraw(self):
        if self.standing:
            model = min(self.standing)[0]
            words = ("--withdraw", f"{model}.tflite", "--reason", "retired")
            self.tiny.run("release", *words, expect=0)
            self.failures = {it for it in self.failures if it[:2] != (self.built[0], model)}

    def clean(self):
        self.tiny.run("clean", "--profile", "tiny", expect=0)
        self.built = None

    def release(self):
        tag, state = f"v{len(self.released) + 1}", self.state
        status = {"releasable": 0, "-": 2}.get(state, 1)
        self.tiny.run("release", "--tag", tag, "--skip-debs", expect=status)
        rows = json.loads(self.tiny.run("profiles", "--json", expect=0).stdout)
        assert next(it["here"] for it in rows if it["name"] == "tiny") == state
        self.outcomes[state] += 1
        if not status:
            archive = self.tiny.folder / f"releases/{tag}/tiny-{tag}.tar.xz"
            self.released[archive] = file_digest(archive)
            with tarfile.open(archive) as tar:
                shipped = tar.extractfile(f"tiny-{tag}/bin/tiny").read()
            assert shipped == (self.tiny.artifacts().folder / "bin/tiny").read_bytes()
            assert self.tiny.answer({"folder": self.tiny.artifacts().folder}) == 40 + self.patch[0]
        assert {it: file_digest(it) for it in self.released} == self.released


def play(tiny, seed, count):
    player = Player(tiny, draw := random.Random(seed))
    for step in ("build", *draw.choices(list(STEPS), list(STEPS.values()), k=count)):
        print(step, player.state)
        getattr(player, step)()
    return player.outcomes


def test_a_release_happens_exactly_when_the_model_allows_it(tiny):
    assert set(play(tiny, 1, 70)) == {"-", "failed", "outdated", "unchecked", "releasable"}


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.parametrize("seed", range(100, 104))
def test_longer_sequences(tiny, seed):
    assert play(tiny, seed, 150)["releasable"]
