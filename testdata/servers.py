"""Servers for the scripts, all on loopback. Run it in the scripts' home, where it keeps its files.

A TLS server for localhost and code.invalid demands the token REAL. It serves the repositories there with
git http-backend, looks like a package registry and an API, and logs each request in `requests`. A company's proxy
takes every name to this machine, and logs each in `proxied`. `ports` is written last, for a shell to read.
"""
import base64, http.server, json, os, select, socket, ssl, subprocess, threading

REAL = "s3cr3t-0123456789abcdef"


def log(name, line):
    with open(name, "a") as f:
        print(line, file=f)


class Quiet(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass


class Site(Quiet):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        given = self.headers.get("Authorization", "")
        if given.startswith("Basic "):
            given = base64.b64decode(given[6:]).decode()
        log("requests", f"{self.command} {self.path} {given}")
        if not given.endswith(REAL):
            self.reply(401, b"{}", [("WWW-Authenticate", 'Basic realm="test"')])
        elif ".git/" in self.path:
            self.serve_git(body)
        else:
            package = {"name": "private", "dist-tags": {"latest": "1.2.3"}, "versions": {"1.2.3": {"name": "private", "version": "1.2.3"}}}
            answer = {"welcome": given, "username": "tester", **package}
            self.reply(200, json.dumps(answer).encode(), [("Content-Type", "application/json"), ("X-Echo", given)])

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def serve_git(self, body):
        path, _, query = self.path.partition("?")
        env = dict(os.environ, GIT_PROJECT_ROOT=os.getcwd(), GIT_HTTP_EXPORT_ALL="1", REMOTE_USER="tester", PATH_INFO=path,
                   QUERY_STRING=query, REQUEST_METHOD=self.command, CONTENT_TYPE=self.headers.get("Content-Type", ""),
                   HTTP_CONTENT_ENCODING=self.headers.get("Content-Encoding", ""))
        head, _, body = subprocess.run(["git", "http-backend"], input=body, env=env, stdout=subprocess.PIPE).stdout.partition(b"\r\n\r\n")
        self.reply(200, body, [line.split(": ", 1) for line in head.decode().split("\r\n")])

    def reply(self, status, body, headers):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class CompanyProxy(Quiet):
    def do_CONNECT(self):
        log("proxied", self.path)
        port = int(self.path.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", site.server_port if port == 443 else port)) as server:
            self.send_response(200)
            self.end_headers()
            self.close_connection = True
            other = {server: self.connection, self.connection: server}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class Server(http.server.ThreadingHTTPServer):
    def handle_error(self, *_):
        """Some clients hang up on purpose."""


subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
               " -addext subjectAltName=DNS:localhost,DNS:code.invalid".split(), check=True, capture_output=True)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("cert.pem", "key.pem")
site, proxy = Server(("127.0.0.1", 0), Site), Server(("127.0.0.1", 0), CompanyProxy)
site.socket = tls.wrap_socket(site.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=site.serve_forever, daemon=True).start()
log("ports", f"site={site.server_port} proxy={proxy.server_port}")
proxy.serve_forever()
