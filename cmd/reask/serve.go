package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"reask/internal/serve"
	"reask/models/exported"
)

type serveCommand struct {
	rewriterFlags
	Listen  string        `default:"127.0.0.1:8080" placeholder:"ADDRESS" help:"The host and port (default: ${default}). Any but loopback needs a token in REASK_TOKEN."`
	Queue   int           `default:"${queue}" placeholder:"N" help:"The most requests under way; one more gets a 429 (default: ${default})."`
	Timeout time.Duration `default:"${timeout}" placeholder:"TIME" help:"How long a request may wait for its rewrite (default: ${default})."`
	precisionFlag
	deviceFlag
}

func (serveCommand) Help() string {
	return examples("reask serve", "reask serve --rewriter keywords",
		"reask serve --rewriter release/ppo --listen 127.0.0.1:9000")
}

func (c serveCommand) Run(s session) error {
	if c.Queue < 1 || c.Timeout <= 0 {
		return badInput{errors.New("--queue and --timeout must be above 0")}
	}
	token := os.Getenv(serve.TokenVariable)
	listener, err := serve.Listen(c.Listen, token) // first, so that a wrong address costs no download
	if err != nil {
		return badInput{err}
	}
	defer listener.Close()
	rewriter, err := exported.Open(s.ctx, c.Rewriter, c.options(s, c.Device, c.Precision))
	if err != nil {
		return badInput{err}
	}
	url := "http://" + listener.Addr().String()
	if err := s.print(map[string]string{"url": url}, fmt.Sprintf("listening on %s\n", url)); err != nil {
		return err
	}
	settings := serve.Settings{Token: token, Queue: c.Queue, Timeout: c.Timeout, Log: s.progress.say}
	return errors.Join(serve.Serve(s.ctx, listener, rewriter, settings), rewriter.Close())
}
