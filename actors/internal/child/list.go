package child

import (
	"iter"
	"slices"
)

// list keeps items in the order of their arrival. An item is removed by marking it closed, which takes constant
// time on average and is safe in the middle of a loop over the list.
type list[T interface{ isClosed() bool }] struct {
	items  []T
	closed int
}

func (l *list[T]) add(item T) { l.items = append(l.items, item) }

func (l *list[T]) len() int { return len(l.items) - l.closed }

// noteClosed is called once for each item that has been closed.
func (l *list[T]) noteClosed() {
	l.closed++
	if l.closed > l.len() {
		// A new slice leaves any loop over the old one undisturbed.
		l.items, l.closed = slices.Collect(l.all()), 0
	}
}

func (l *list[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, item := range l.items {
			if !item.isClosed() && !yield(item) {
				return
			}
		}
	}
}
