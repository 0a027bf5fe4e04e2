package market

import (
	"container/heap"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/offers"
	"pact/engine/wire"
)

// Keywords share a fixed number of bitmaps, so that invented words cannot make
// the index grow. The few false hits are caught by each entry's own list.
const bucketCount = 1 << 18

// keyword is the hash of an offers.Keyword.
type keyword uint64

// everything is the keyword that each offer has.
const everything keyword = 0

var hashSeed = maphash.MakeSeed()

// hashed returns a sorted set that includes everything.
func hashed(keywords []offers.Keyword) []keyword {
	hashes := []keyword{everything}
	for _, word := range keywords {
		hashes = append(hashes, keyword(maphash.String(hashSeed, string(word))))
	}
	slices.Sort(hashes)
	return slices.Clone(slices.Compact(hashes))
}

func (k keyword) bucket() uint32 { return uint32(k % bucketCount) }

// entry is an open offer: one that is live, or sold out and may get a unit back.
type entry struct {
	id       wire.OfferID
	seller   wire.PartyID
	signed   jsontext.Value
	keywords []keyword
	stock    offers.Stock
	place    int // in the heap of expiries
}

func newEntry(offer *offers.Signed) *entry {
	return &entry{id: offer.ID, seller: offer.By, signed: offer.JSON, keywords: hashed(offer.Keywords())}
}

func (e *entry) hasAll(keywords []keyword) bool {
	for _, k := range keywords {
		if _, has := slices.BinarySearch(e.keywords, k); !has {
			return false
		}
	}
	return true
}

// index finds open offers by their keywords.
type index struct {
	mutex    sync.RWMutex
	entries  map[offers.Serial]*entry
	buckets  map[uint32]*roaring.Bitmap
	inStock  roaring.Bitmap
	expiries expiries
	last     offers.Serial // every offer up to it has been added
	space    space
}

func newIndex() *index {
	return &index{entries: map[offers.Serial]*entry{}, buckets: map[uint32]*roaring.Bitmap{}}
}

func (x *index) add(e *entry, stock offers.Stock) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if x.entries[stock.Serial] != nil {
		return
	}
	x.entries[stock.Serial], x.last = e, max(x.last, stock.Serial)
	x.setStock(e, stock)
	heap.Push(&x.expiries, e)
	x.space.take(e)
	for _, k := range e.keywords {
		if x.buckets[k.bucket()] == nil {
			x.buckets[k.bucket()] = roaring.New()
		}
		x.buckets[k.bucket()].Add(uint32(stock.Serial))
	}
}

func (x *index) advanceTo(last offers.Serial) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.last = max(x.last, last)
}

func (x *index) restock(stock offers.Stock) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	switch e := x.entries[stock.Serial]; {
	case e == nil:
	case stock.Retracted:
		x.remove(e)
	default:
		x.setStock(e, stock)
	}
}

func (x *index) setStock(e *entry, stock offers.Stock) {
	if e.stock = stock; stock.SoldOut() {
		x.inStock.Remove(uint32(stock.Serial))
	} else {
		x.inStock.Add(uint32(stock.Serial))
	}
}

// dropExpired removes at most one offer, so that the lock is never held for long.
func (x *index) dropExpired(now wire.Millis) (dropped bool) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if len(x.expiries) == 0 || x.expiries[0].stock.ExpiresAt > now {
		return false
	}
	x.remove(x.expiries[0])
	return true
}

func (x *index) remove(e *entry) {
	delete(x.entries, e.stock.Serial)
	x.inStock.Remove(uint32(e.stock.Serial))
	heap.Remove(&x.expiries, e.place)
	x.space.free(e)
	for _, k := range e.keywords {
		if bitmap := x.buckets[k.bucket()]; bitmap != nil && bitmap.CheckedRemove(uint32(e.stock.Serial)) && bitmap.IsEmpty() {
			delete(x.buckets, k.bucket())
		}
	}
}

// size returns the number of open offers, and the serial of the last that was published.
func (x *index) size() (open int, last offers.Serial) {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	return len(x.entries), x.last
}

// rarest returns the keyword that the fewest offers have, and everything only if there is no other.
func (x *index) rarest(keywords []keyword) keyword {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	rarest, fewest := everything, uint64(len(x.entries))
	for _, k := range keywords {
		bitmap := x.buckets[k.bucket()]
		if bitmap == nil && k != everything {
			return k
		}
		if bitmap != nil && bitmap.GetCardinality() <= fewest {
			rarest, fewest = k, bitmap.GetCardinality()
		}
	}
	return rarest
}

// selection is the live offers that have all keywords, and whose serials lie in (after, upTo].
type selection struct {
	keywords    []keyword
	after, upTo offers.Serial
	newestFirst bool
	limit       int
}

// find returns copies, so that they can be encoded outside the lock.
func (x *index) find(s selection, now wire.Millis) (found []entry, more bool) {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	candidates := roaring.New()
	candidates.AddRange(uint64(s.after)+1, uint64(min(s.upTo, x.last))+1)
	for _, k := range s.keywords {
		bitmap := x.buckets[k.bucket()]
		if bitmap == nil {
			return nil, false
		}
		candidates.And(bitmap)
	}
	candidates.And(&x.inStock)

	var serials roaring.IntIterable = candidates.Iterator()
	if s.newestFirst {
		serials = candidates.ReverseIterator()
	}
	found = make([]entry, 0, min(uint64(s.limit), candidates.GetCardinality()))
	for bytes := 0; serials.HasNext(); {
		e := x.entries[offers.Serial(serials.Next())]
		if e.stock.Status(now) != offers.Live || !e.hasAll(s.keywords) {
			continue
		}
		if len(found) == s.limit || bytes >= maxPageBytes {
			return found, true
		}
		found, bytes = append(found, *e), bytes+len(e.signed)
	}
	return found, false
}

// expiries is a heap with the next offer to expire on top.
type expiries []*entry

func (h expiries) Len() int           { return len(h) }
func (h expiries) Less(i, j int) bool { return h[i].stock.ExpiresAt < h[j].stock.ExpiresAt }

func (h expiries) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *expiries) Push(item any) {
	e := item.(*entry)
	e.place, *h = len(*h), append(*h, e)
}

func (h *expiries) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return e
}
