package stream

import (
	"slices"
	"strings"

	"pact/engine/wire"
)

const labelBytes = 16

// Label is the hash of one fact that a filter can ask about, such as "has the tag x".
type Label [labelBytes]byte

// Labels are an event's labels end to end, so that a filter can judge a stored event without decoding it.
type Labels []byte

// All yields each label.
func (l Labels) All(yield func(Label) bool) {
	for len(l) >= labelBytes && yield(Label(l)) {
		l = l[labelBytes:]
	}
}

// facet is a kind of label. Its name is hashed into stored labels.
type facet string

const (
	byPrivacy   facet = "privacy"
	byPublisher facet = "publisher"
	byChannel   facet = "channel"
	byKind      facet = "kind"
	byTag       facet = "tag"
	byRecipient facet = "recipient"
	byKeyID     facet = "keyId"
)

func labelsOf[Text ~string](f facet, values ...Text) []Label {
	labels := make([]Label, len(values))
	for i, value := range values {
		text := string(value)
		if f == byChannel || f == byKind || f == byTag {
			text = strings.ToLower(strings.TrimSpace(text))
		}
		sum := wire.Sum([]byte(string(f) + ":" + text))
		labels[i] = Label(sum[:])
	}
	return labels
}

func (e *Event) labels() (packed Labels) {
	labels := slices.Concat(labelsOf(byPrivacy, e.Privacy), labelsOf(byPublisher, e.Publisher))
	if e.Privacy == Public {
		labels = slices.Concat(labels, labelsOf(byChannel, e.Channel), labelsOf(byKind, e.Kind),
			labelsOf(byTag, e.Tags...), labelsOf(byRecipient, e.Recipients...))
	}
	for _, reader := range e.Audience {
		labels = append(labels, labelsOf(byKeyID, reader.KeyID)...)
	}
	for _, label := range labels {
		packed = append(packed, label[:]...)
	}
	return packed
}
