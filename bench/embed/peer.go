package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// request and answer are those of embedder.py.
type request struct {
	Folder    string   `json:"folder"`
	Texts     []string `json:"texts"`
	Queries   bool     `json:"queries"`
	Asked     []string `json:"asked"`
	Engine    bool     `json:"engine"`
	Precision string   `json:"precision"`
	Batch     int      `json:"batch"`
	Device    string   `json:"device"`
}

type answer struct {
	Seconds float64     `json:"seconds"`
	Vectors [][]float32 `json:"vectors"`
	Version string      `json:"version"`
}

// peer is a Python process, which loads each model once.
type peer struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
}

func startPeer(ctx context.Context, python string) (*peer, error) {
	command := exec.CommandContext(ctx, python, "bench/embed/embedder.py")
	command.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_PROGRESS_BARS=1", "PYTHONWARNINGS=ignore")
	command.Stderr = os.Stderr
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &peer{command, in, json.NewDecoder(out)}, command.Start()
}

func (p *peer) ask(r request) (a answer, err error) {
	err = json.NewEncoder(p.in).Encode(r)
	if err == nil {
		err = p.out.Decode(&a)
	}
	if err != nil {
		return a, fmt.Errorf("the peer gave no answer: %w", err)
	}
	return a, nil
}

// stop ends the peer by closing its input. Any failure of its own has shown in ask.
func (p *peer) stop() {
	_ = p.in.Close()
	_ = p.command.Wait()
}

// tune gives the side that answers a request with its fastest batch size.
// It doubles the batch until that has twice brought no gain.
func (p *peer) tune(r request, firstBatch int) (side, error) {
	library := "sentence-transformers"
	if r.Engine {
		library = "ONNX Runtime"
	}
	best, fastest := r, answer{}
	r.Batch = firstBatch
	if _, err := p.ask(r); err != nil { // the first call sets the kernels up
		return side{}, err
	}
	for misses := 0; misses < 2 && r.Batch < 2*max(firstBatch, len(r.Texts)); r.Batch *= 2 {
		a, err := p.ask(r)
		if err != nil {
			return side{}, err
		}
		say("  %s in %s, batches of %d: %.2f s", library, r.Precision, r.Batch, a.Seconds)
		misses++
		if fastest.Seconds == 0 || a.Seconds < fastest.Seconds {
			best, fastest, misses = r, a, 0
		}
	}
	name := fmt.Sprintf("%s %s, %s, batches of %d", library, fastest.Version, best.Precision, best.Batch)
	return side{name: name, round: func() (answer, error) { return p.ask(best) }}, nil
}
