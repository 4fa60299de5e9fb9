package bench

import (
	"strings"
	"testing"
)

func TestLineJudgesTheRatioOfMedians(t *testing.T) {
	for _, c := range []struct {
		row   *row
		taken samples
		want  string
	}{
		{echoRow, samples{ours: {30e-6, 900e-6, 20e-6}, tmux: {60e-6, 100e-6, 40e-6}, barePTY: {1e-5, 1e-5, 1e-5}},
			"| 30.0 µs | 60.0 µs | 10.0 µs |  | 0.50 (0.50–9.00) | 1 of tmux | yes |"},
		{runRow, samples{ours: {4e-3}, "os/exec": {2e-3}},
			"| 4.00 ms |  |  | 2.00 ms | 2.00 | 1.9 of os/exec | **no** |"},
		{scrollbackRow, samples{ours: {300 << 10, 302 << 10}}, "| 301 KiB |  |  |  |  | 300 KiB | **no** |"},
		{echoRow, samples{ours: {30e-6}}, "| 30.0 µs |  |  |  |  | 1 of tmux |  |"},
	} {
		if got := c.row.line(c.taken); !strings.HasSuffix(got, c.want) {
			t.Errorf("got %s\nwant … %s", got, c.want)
		}
	}
}

func TestScalingLineJudgesBothGrowths(t *testing.T) {
	usual := costs{cpu: []float64{0.1, 9, 0.1}, memory: []float64{1 << 20}}
	for want, large := range map[string]costs{
		"| 100 ms → 1000 ms | 10.0 | 1.0 MiB → 15.0 MiB | 15.0 | yes |":  {[]float64{1}, []float64{15 << 20}},
		"| 100 ms → 2000 ms | 20.0 | 1.0 MiB → 1.0 MiB | 1.0 | **no** |": {[]float64{2}, []float64{1 << 20}},
		"| 1.0 MiB → 16.0 MiB | 16.0 | **no** |":                         {[]float64{1}, []float64{16 << 20}},
	} {
		got := scaleWaitersRow.scalingLine(usual, large)
		if !strings.HasSuffix(got, want) {
			t.Errorf("got %s\nwant … %s", got, want)
		}
	}
}
