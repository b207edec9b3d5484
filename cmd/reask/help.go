package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"reask/models/torch"
)

// examples lays out a command's examples, for its --help.
func examples(commands ...string) string {
	return "Examples:\n\n  " + strings.Join(commands, "\n  ")
}

// release is the checkout's tag or commit, which the Makefile sets.
var release = "devel"

func version() string {
	beam := ""
	if build, known := debug.ReadBuildInfo(); known {
		for _, module := range build.Deps {
			if strings.HasPrefix(module.Path, "github.com/apache/beam/") {
				beam = strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return fmt.Sprintf("reask %s (libtorch %s, Beam %s)", release, torch.Loaded().Built, beam)
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (completionCommand) Help() string {
	return examples(`eval "$(reask completion bash)"`, "reask completion fish | source")
}

func (c completionCommand) Run(s session) error {
	script := map[string]string{
		"bash": "complete -o default -C reask reask\n",
		"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C reask reask\n",
		"fish": "complete -c reask -a '(env COMP_LINE=(commandline -cp) reask)'\n",
	}[c.Shell]
	return s.print(map[string]string{"script": script}, script)
}
