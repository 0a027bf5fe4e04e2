package api

import (
	"time"

	"github.com/valyala/fasthttp"
)

func (a *API) onboardingRoutes() []Route {
	const text, markdown = "text/plain; charset=utf-8", "text/markdown; charset=utf-8"
	return []Route{
		{get, "/llms.txt", page(text, func() ([]byte, error) { return a.Site.Index() })},
		{get, "/agents.md", page(markdown, func() ([]byte, error) { return a.Site.Guide() })},
		{get, "/openapi.json", page("application/json", func() ([]byte, error) { return a.Site.OpenAPI() })},
		{get, "/install", page(text, func() ([]byte, error) { return a.Site.Installer() })},
		{get, "/install/pact", a.downloadBinary},
	}
}

func page(contentType string, write func() ([]byte, error)) handler {
	return func(ctx *fasthttp.RequestCtx) error {
		body, err := write()
		ctx.SetContentType(contentType)
		ctx.Response.SetBodyRaw(body)
		return err
	}
}

func (a *API) downloadBinary(ctx *fasthttp.RequestCtx) error {
	binary := a.Site.Binary.Reader()
	ctx.SetContentType("application/octet-stream")
	// A cached copy would fail its checksum after an upgrade.
	ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	ctx.SetBodyStream(binary, int(binary.Size()))
	return ctx.SetWriteDeadline(blobDeadline(time.Now(), binary.Size()))
}
