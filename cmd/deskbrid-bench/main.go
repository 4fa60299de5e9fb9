// Deskbrid-bench benchmarks and soak-tests the deskbrid that is installed beside it.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/bench"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/soak"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "deskbrid-bench:", err)
		os.Exit(1)
	}
}

func run() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	deskbrid := filepath.Join(filepath.Dir(self), "deskbrid")
	if signal.Ignored(syscall.SIGHUP) {
		// Under nohup, children would ignore it too. A caught signal is back to its default after exec.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	root := benchCommand(deskbrid)
	root.AddCommand(soakCommand(deskbrid))
	return root.ExecuteContext(ctx)
}

func benchCommand(deskbrid string) *cobra.Command {
	o, methods := bench.Options{Binary: deskbrid}, false
	cmd := &cobra.Command{
		Use:   "deskbrid-bench",
		Short: "Compare deskbrid with tmux and a bare PTY",
		Long: "Runs the same work through a private deskbrid, a private tmux in control mode and a bare PTY,\n" +
			"in interleaved rounds, and prints the medians and their ratios as a Markdown table.\n" +
			"A second table shows how deskbrid's CPU and memory grow when a job is ten times as large.",
		Example: "  deskbrid-bench --rows echo,screen --rounds 21\n  deskbrid-bench --rows cpu-log --profile cpu.pprof",
		Args:    cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if methods {
				return bench.Methods(cmd.OutOrStdout(), o.Rows)
			}
			return bench.Run(cmd.Context(), cmd.OutOrStdout(), o)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.Rows, "rows", nil, "only these rows; --methods lists them")
	flags.IntVar(&o.Rounds, "rounds", 0, "rounds for each row (default 7; 1 for memory and idleness; 3 for scaling)")
	flags.BoolVar(&o.Alone, "alone", false, "measure deskbrid only")
	flags.StringVar(&o.Profile, "profile", "",
		"save the worker's CPU profile for one row in this `file`; for a row on memory, its heap profile")
	flags.BoolVar(&methods, "methods", false, "print how each row is measured, and measure nothing")
	return cmd
}

func soakCommand(deskbrid string) *cobra.Command {
	o := soak.Options{Binary: deskbrid}
	cmd := &cobra.Command{
		Use:   "soak",
		Short: "Abuse a private daemon, and check its promises",
		Long: "Clients start, write, read, resize, run and kill at random, " +
			"vanish, stop reading and send garbage, while actors\n" +
			"are crashed and the worker is killed. " +
			"Each request must get one reply, each byte be delivered or counted as\n" +
			"dropped, the limits hold, and nothing be left over. " +
			"Then each shortage, mishap and costly request gets a daemon\n" +
			"of its own. A bystander pings meanwhile, and its slowest ping is reported.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("seed") {
				o.Seed = rand.Uint64N(1e6)
			}
			return soak.Run(cmd.Context(), cmd.OutOrStdout(), o)
		},
	}
	flags := cmd.Flags()
	flags.DurationVar(&o.Duration, "duration", time.Minute, "how long the abuse lasts; the checks take a little longer")
	flags.Uint64Var(&o.Seed, "seed", 0, "fixes each client's choices (default random)")
	flags.IntVar(&o.Clients, "clients", 64, "how many act at once")
	return cmd
}
