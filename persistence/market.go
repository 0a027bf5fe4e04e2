package persistence

// Market is the market's part of a Store.
type Market interface{}
