//go:build acceptance

package card_test

import (
	"os/exec"
	"testing"
)

// checkGuard runs rewrite.py's guard on the cases of reask's own. The guard needs neither PyTorch nor transformers.
const checkGuard = `
import json, sys, unittest.mock
sys.modules["torch"] = sys.modules["transformers"] = unittest.mock.MagicMock()
from rewrite import altered

for case in json.load(open("../../../models/rewriter/testdata/altered.json")):
    turn = ("How much is a ferry pass?", case["answer"])
    got = altered(case["rewrite"], case["question"], [turn], " ".join(turn), ["What is sourdough?"])
    assert got == case["altered"], case
`

func TestParityOfThePythonsGuard(t *testing.T) {
	if output, err := exec.CommandContext(t.Context(), "python3", "-B", "-c", checkGuard).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
