package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"reask/models/torch"
)

type results struct {
	Machine   string `json:"machine"`
	Precision string `json:"precision"`
	Random    bool   `json:"random"`
	Rows      []row  `json:"rows"`
}

type row struct {
	Job       string `json:"job"`
	Questions int    `json:"questions"` // in a round
	Trial     int    `json:"trial"`     // questions that the peers were tuned with
	// Peak is the operations a second of the fastest matrix product between its rounds.
	Peak  float64          `json:"peak"`
	Sides map[string]*side `json:"sides"`
}

func machine(device torch.Device) string {
	cpu := fmt.Sprintf("%s (family %d, model %d), %d cores, %v",
		cpuid.CPU.BrandName, cpuid.CPU.Family, cpuid.CPU.Model, runtime.NumCPU(), torch.BestKernels())
	if gpus, _ := torch.GPUs(); device != torch.CPU {
		return gpus[device].Name + " with " + cpu
	}
	return cpu
}

// spread gives the median, the least and the most of a figure over the rounds.
func (r row) spread(figure func(round int, own lap) float64) (median, least, most float64) {
	var all []float64
	for round, own := range r.Sides[ours].Laps {
		all = append(all, figure(round, own))
	}
	slices.Sort(all)
	return (all[len(all)/2] + all[(len(all)-1)/2]) / 2, all[0], all[len(all)-1]
}

// names gives the sides that took part, in their order.
func (r row) names() []string {
	return slices.DeleteFunc(slices.Clone(allSides), func(name string) bool { return r.Sides[name] == nil })
}

// print writes a Markdown table with a line for each side of each job, and remarks.
func (r results) print(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s; reask in %s; random weights: %v\n\n", r.Machine, r.Precision, r.Random)
	text.WriteString("| Job | Side | Setting | ms a question | reask, times as fast | reask's int8, times as fast " +
		"| Peak GB | Outputs that are reask's |\n|---|---|---|---|---|---|---|---|\n")
	for _, row := range r.Rows {
		for _, name := range row.names() {
			fmt.Fprintf(&text, "| %s |\n", strings.Join(row.cells(name), " | "))
		}
	}
	text.WriteString("\n")
	for _, row := range r.Rows {
		text.WriteString(row.remarks())
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (r row) cells(name string) []string {
	s := r.Sides[name]
	seconds, _, _ := r.spread(func(round int, _ lap) float64 { return s.Laps[round].Seconds })
	return []string{
		r.Job,
		name,
		s.Setting.String(),
		fmt.Sprintf("%.1f", 1000*seconds/float64(r.Questions)),
		r.speedup(ours, name),
		r.speedup(oursInt8, name),
		fmt.Sprintf("%.2f", s.Memory/1e9),
		r.agreement(name),
	}
}

func (s setting) String() string {
	switch {
	case s.Flash != "":
		return fmt.Sprintf("%s, %d slots, flash attention %s", s.Precision, s.Batch, s.Flash)
	case s.Batch > 0:
		return fmt.Sprintf("%s, batch %d", s.Precision, s.Batch)
	}
	return s.Precision
}

// speedup shows how many times as fast as another side one of reask's was.
func (r row) speedup(own, other string) string {
	if own == other || r.Sides[own] == nil {
		return ""
	}
	median, least, most := r.spread(func(round int, _ lap) float64 {
		return r.Sides[other].Laps[round].Seconds / r.Sides[own].Laps[round].Seconds
	})
	return fmt.Sprintf("%.2f (%.2f-%.2f)", median, least, most)
}

// agreement counts a side's outputs that are reask's, unless the job samples and they differ by chance.
func (r row) agreement(name string) string {
	var same, all int
	for round, own := range r.Sides[ours].Laps {
		for i, output := range own.Outputs {
			all++
			if output == r.Sides[name].Laps[round].Outputs[i] {
				same++
			}
		}
	}
	if name == ours || all == 0 || jobNamed(r.Job).rewarded {
		return ""
	}
	return fmt.Sprintf("%d of %d", same, all)
}

// remarks tells how well reask used the machine, and where the comparison may be uneven.
func (r row) remarks() string {
	share, _, _ := r.spread(func(_ int, own lap) float64 { return own.Work / own.Seconds / r.Peak })
	text := fmt.Sprintf("%s: reask ran at %.0f%% of the peak of %.0f GFLOP/s\n", r.Job, 100*share, r.Peak/1e9)
	if seconds := r.Sides[ours].Laps[0].Load; seconds > 0 {
		text += fmt.Sprintf("%s: reask loaded its models in %.2f s\n", r.Job, seconds)
	}
	var read, asked int
	for _, own := range r.Sides[ours].Laps {
		read += own.Read
		asked += r.Questions
	}
	if read > 0 {
		text += fmt.Sprintf("%s: reask read %.1f distinct texts a question\n", r.Job, float64(read)/float64(asked))
	}
	for _, name := range r.names() {
		if name != plain && r.Trial < r.Questions && r.Sides[name].Setting.Batch == r.Trial {
			text += fmt.Sprintf("%s: %s was fastest at the largest batch that was tried; --scale 2 tries larger ones\n",
				r.Job, name)
		}
	}
	return text
}
