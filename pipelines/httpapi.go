package pipelines

import (
	"reask/models/httpapi"
	"reask/schemas"
	"reask/transforms"
)

// apiKeys are those of every entry that is a team's own API.
type apiKeys struct {
	// URL is the address of your own search or rewriter.
	URL string `yaml:"http"`
	// Request and Params are templates of the JSON that is posted, and of the URL's parameters.
	Request                schemas.Body `yaml:"request,omitempty"`
	Params                 schemas.Body `yaml:"params,omitempty"`
	schemas.RequestHeaders `yaml:",inline"`
	schemas.Access         `yaml:",inline"`
}

func defaultAPIKeys() apiKeys { return apiKeys{Access: schemas.Access{}.OrDefault()} }

func (k apiKeys) api() httpapi.API {
	return httpapi.API{
		URL: k.URL, Request: httpapi.Template(k.Request), Params: httpapi.Template(k.Params),
		RequestHeaders: k.RequestHeaders, Access: k.Access,
	}
}

type httpRetrieverKeys struct {
	apiKeys       `yaml:",inline"`
	httpapi.Paths `yaml:",inline"`
	// TopK is how many results a search is asked for.
	TopK int `yaml:"top_k" min:"1" max:"1000"`
}

func defaultHTTPRetrieverKeys() httpRetrieverKeys {
	spec := httpapi.DefaultRetriever("")
	return httpRetrieverKeys{defaultAPIKeys(), spec.Paths, spec.TopK}
}

func (k *httpRetrieverKeys) Build(e Entry) transforms.Retriever {
	spec := httpapi.Retriever{API: k.api(), Paths: k.Paths, TopK: k.TopK}
	retriever := transforms.HTTPRetriever(e.Scope, spec)
	if len(k.Request)+len(k.Params) > 0 && !spec.Sends("{top_k}") {
		if e.Has("top_k") {
			e.Failf("top_k", `the request does not send it: put "{top_k}" where the server takes it, or remove it`)
		}
		e.omit("top_k")
	}
	return retriever
}

type httpRewriterKeys struct {
	apiKeys `yaml:",inline"`
	// ReplyField is the path to a rewriter's rewrite, which is `rewrite` by default.
	ReplyField string `yaml:"reply_field,omitempty"`
}

func (k *httpRewriterKeys) Build(e Entry) transforms.Rewriter {
	return transforms.HTTPRewriter(e.Scope, httpapi.Rewriter{API: k.api(), ReplyField: k.ReplyField})
}
