package views

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"yarndeck/backend/api"
	"yarndeck/theme"
	"yarndeck/views/widget"
)

type queueSetting int

const (
	weightSetting queueSetting = iota
	minSetting
	maxSetting
	queueSettings
)

// settings are a queue's three, with its edits in them.
func (w *whatIf) settings(queue *api.Queue) *api.QueueEdit {
	edit := cmp.Or(w.edits[queue.Path], &api.QueueEdit{})
	return &api.QueueEdit{
		Path: queue.Path, Weight: cmp.Or(edit.Weight, queue.Weight), Min: cmp.Or(edit.Min, queue.Min), Max: cmp.Or(edit.Max, queue.Max),
	}
}

// keep records only the settings that differ from the queue's own.
func (w *whatIf) keep(queue *api.Queue, edit *api.QueueEdit) {
	if queue.Weight != nil && edit.GetWeight() == *queue.Weight {
		edit.Weight = nil
	}
	same := func(a, b *api.Resource) bool {
		return a.GetMemoryMb() == b.GetMemoryMb() && a.GetVcores() == b.GetVcores()
	}
	if same(edit.Min, queue.Min) {
		edit.Min = nil
	}
	if same(edit.Max, queue.Max) {
		edit.Max = nil
	}
	if w.edits[queue.Path] = edit; edit.Weight == nil && edit.Min == nil && edit.Max == nil {
		delete(w.edits, queue.Path)
	}
}

func (w *whatIf) turn(queue *api.Queue, by int64) Effect {
	edit, capacity := w.settings(queue), w.shared.status(queue.SubCluster).GetCapacity()
	switch {
	case w.setting == weightSetting:
		edit.Weight = new(nextWeight(*cmp.Or(edit.Weight, new(float32(1))), by))
	case capacity.GetMemoryMb() == 0:
		return Refusal("the size of " + queue.SubCluster + " is not known: type the setting")
	case w.setting == minSetting:
		edit.Min = nextAmount(edit.Min, capacity, by)
	default:
		edit.Max = nextAmount(cmp.Or(edit.Max, capacity), capacity, by)
	}
	w.keep(queue, edit)
	return nil
}

// nextWeight goes in tenths up to 1, in halves up to 10, in fives up to 100, and so on.
func nextWeight(weight float32, by int64) float32 {
	step, from := 0.1, float64(weight)+float64(by)*1e-4
	if from > 1 {
		step = math.Pow(10, math.Floor(math.Log10(from))) / 2
	}
	return float32(max(0, math.Round((float64(weight)+float64(by)*step)*1e4)/1e4))
}

// nextAmount goes in twentieths of the cluster, in whole gigabytes where it can, and takes the vcores along.
func nextAmount(amount, capacity *api.Resource, by int64) *api.Resource {
	step := max(1, capacity.MemoryMb/20/1024) * 1024
	vcores := max(1, (capacity.Vcores*step+capacity.MemoryMb-1)/capacity.MemoryMb)
	next := &api.Resource{}
	next.Accumulate(amount)
	next.MemoryMb = min(max(0, next.MemoryMb+by*step), max(capacity.MemoryMb, next.MemoryMb))
	next.Vcores = min(max(0, next.Vcores+by*vcores), max(capacity.Vcores, next.Vcores))
	return next
}

func (w *whatIf) settingCell(setting queueSetting) func(*api.Queue) widget.Line {
	return func(queue *api.Queue) widget.Line {
		if queue.Parent == "" {
			return nil
		}
		all, edit := w.settings(queue), cmp.Or(w.edits[queue.Path], &api.QueueEdit{})
		figure, edited := value(api.Optional(all.Weight, api.Decimal32)), edit.Weight != nil
		switch setting {
		case minSetting:
			figure, edited = memory(all.Min), edit.Min != nil
		case maxSetting:
			figure, edited = memory(all.Max), edit.Max != nil
		default:
		}
		if edited {
			figure = widget.Styled(theme.Mark|theme.Bold, "*"+figure[0].Text)
		}
		return knob(figure, queue == w.current && setting == w.setting)
	}
}

func (w *whatIf) form(queue *api.Queue) Effect {
	was := w.settings(queue)
	weight, least, most := newTextBox("", "as it is"), newAmountBoxes("Min", was.Min), newAmountBoxes("Max", was.Max)
	if was.Weight != nil {
		weight = newTextBox(api.Decimal32(*was.Weight).String(), "as it is")
	}
	entries := slices.Concat([]entry{{"Weight", weight, "against the weights of its siblings"}}, least.entries(), most.entries())
	return Open{&form{title: "what if " + queue.Path + " had", verb: "try it", entries: entries, submit: func() (_ Effect, err error) {
		edit := &api.QueueEdit{Path: queue.Path, Weight: was.Weight}
		if text := strings.TrimSpace(weight.Text()); text != "" {
			typed, err := strconv.ParseFloat(text, 32)
			if err != nil || !(typed >= 0) || math.IsInf(typed, 0) {
				return nil, fmt.Errorf("weight: %q is not a number such as 2 or 0.5", text)
			}
			edit.Weight = new(float32(typed))
		}
		if edit.Min, err = least.read(); err != nil {
			return nil, err
		}
		if edit.Max, err = most.read(); err != nil {
			return nil, err
		}
		w.keep(queue, edit)
		return Close{}, nil
	}}}
}
