package main

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"reask/internal/manualtest"
)

// option is an argument or a flag, as the manual shows it.
type option struct{ spelling, help string }

func optionsOf(command *kong.Node) (all []option, required []string) {
	for _, argument := range command.Positional {
		name := strings.ToUpper(argument.Name)
		all = append(all, option{name, argument.Help})
		if !argument.Required {
			name = "[" + name + "]"
		}
		required = append(required, name)
	}
	for _, flag := range command.Flags {
		spelling := "--" + flag.Name
		if !flag.IsBool() {
			spelling += " " + cmp.Or(flag.PlaceHolder, strings.ToUpper(flag.Name))
		}
		all = append(all, option{spelling, flag.Help})
		if flag.Required {
			required = append(required, spelling)
		}
	}
	return all, required
}

// An option that several commands have, with the same help, goes into one table for them all.
func TestTheManualsFlagsAreThoseOfTheCode(t *testing.T) {
	all := kong.Must(&commands{}, helpVariables()).Model.Children
	takenBy := map[option][]string{}
	for _, command := range all {
		options, _ := optionsOf(command)
		for _, o := range options {
			if o.help == "" {
				t.Errorf("%s %s has no description: give it a help tag", command.Name, o.spelling)
			}
			takenBy[o] = append(takenBy[o], command.Name)
		}
	}

	regions := map[string]string{}
	var shared [][]string
	for _, command := range all {
		options, required := optionsOf(command)
		var own [][]string
		for _, o := range options {
			if names := takenBy[o]; len(names) == 1 {
				own = append(own, []string{"`" + o.spelling + "`", o.help})
			} else if names[0] == command.Name {
				shared = append(shared, []string{"`" + o.spelling + "`", strings.Join(names, ", "), o.help})
			}
		}
		usage := strings.Join(slices.Concat([]string{"reask", command.Name}, required), " ")
		regions[command.Name] = "`" + usage + "`\n"
		if len(own) > 0 {
			regions[command.Name] += "\n" + manualtest.Table([]string{"Option", "Meaning"}, own)
		}
	}
	regions["shared"] = manualtest.Table([]string{"Option", "Commands", "Meaning"}, shared)
	manualtest.Check(t, "commands.md", regions)
}
