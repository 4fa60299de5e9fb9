package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// unit says what a row's figures are.
type unit int

const (
	inSeconds unit = iota
	inBytes
	inThreads
	inCores
)

func (u unit) format(v float64) string {
	switch {
	case u == inThreads:
		return fmt.Sprintf("%.0f", v)
	case u == inCores:
		return fmt.Sprintf("%.3f%%", 100*v)
	case u == inBytes && v < 1<<20:
		return fmt.Sprintf("%.0f KiB", v/(1<<10))
	case u == inBytes:
		return fmt.Sprintf("%.1f MiB", v/(1<<20))
	case v < 1e-3:
		return fmt.Sprintf("%.1f µs", v*1e6)
	case v < 0.1:
		return fmt.Sprintf("%.2f ms", v*1e3)
	}
	return fmt.Sprintf("%.0f ms", v*1e3)
}

func (r *row) heading() string {
	if r.scaling != nil {
		return fmt.Sprintf("| row | work | sizes | CPU | growth | memory | growth | both at most %d |\n", maxGrowth) +
			"|---|---|--:|--:|--:|--:|--:|---|\n"
	}
	return "| row | work | deskbrid | tmux | bare PTY | other | ratio (range of rounds) | at most | met |\n" +
		"|---|---|--:|--:|--:|--:|--:|---|---|\n"
}

func (r *row) line(taken samples) string {
	figure := func(side string) string {
		if taken[side] == nil {
			return ""
		}
		return r.unit.format(median(taken[side]))
	}
	var other, ratio, met string
	if r.baseline != tmux && r.baseline != barePTY {
		other = figure(r.baseline)
	}
	result, target := median(taken[ours]), r.unit.format(r.target)
	if r.baseline != "" {
		target = fmt.Sprintf("%g of %s", r.target, r.baseline)
	}
	if peer := taken[r.baseline]; peer != nil {
		result /= median(peer)
		ratio = fmt.Sprintf("%.2f%s", result, ratioRange(taken[ours], peer))
	}
	if r.baseline == "" || ratio != "" {
		met = "yes"
		if result > r.target {
			met = "**no**"
		}
	}
	return cells(r.name, r.work, figure(ours), figure(tmux), figure(barePTY), other, ratio, target, met)
}

// ratioRange shows the lowest and the highest ratio within a round.
func ratioRange(own, peer []float64) string {
	if len(own) == 1 {
		return ""
	}
	ratios := make([]float64, len(own))
	for i := range ratios {
		ratios[i] = own[i] / peer[i]
	}
	return fmt.Sprintf(" (%.2f–%.2f)", slices.Min(ratios), slices.Max(ratios))
}

func (r *row) scalingLine(usual, large costs) string {
	met := "yes"
	compare := func(u unit, usual, large []float64) string {
		from, to := median(usual), median(large)
		if from <= 0 || to > maxGrowth*from {
			met = "**no**"
		}
		return fmt.Sprintf("%s → %s | %.1f", u.format(from), u.format(to), to/from)
	}
	cpu, memory := compare(r.unit, usual.cpu, large.cpu), compare(inBytes, usual.memory, large.memory)
	sizes := fmt.Sprintf("%d → %d", r.scaling.size, r.scaling.size*scaleFactor)
	return cells(r.name, r.work, sizes, cpu, memory, met)
}

func cells(texts ...string) string { return "| " + strings.Join(texts, " | ") + " |" }

// Methods prints how each of the named rows is measured, or every row.
func Methods(out io.Writer, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	fmt.Fprint(out, "| row | method |\n|---|---|\n")
	for _, r := range chosen {
		fmt.Fprintln(out, cells(r.name, r.method))
	}
	return nil
}
