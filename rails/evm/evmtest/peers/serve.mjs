import { createServer } from "node:http";
import { text } from "node:stream/consumers";

// Serves JSON on loopback. routes maps a path to a function from the request's body to the answer's.
export function serve(routes) {
  const server = createServer(async (request, response) => {
    let answer;
    try {
      answer = await routes[request.url](JSON.parse((await text(request)) || "null"));
    } catch (error) {
      response.statusCode = 500;
      answer = { error: String(error) };
    }
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify(answer ?? {}));
  });
  server.keepAliveTimeout = 0;
  server.listen(0, "127.0.0.1", () => console.log(`Listening on 127.0.0.1:${server.address().port}`));
}
