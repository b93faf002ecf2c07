//! `rocpd view`: a web server on loopback, and the page in `web/` that it serves.
//!
//! The page asks for what is on its screen. Findings and SQL go straight to the session. The
//! timeline is answered from an index in memory, which is filled from the session's views.

mod assets;
mod guard;
mod routes;
mod site;
mod sql;
mod timeline;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use guard::Secret;
use rocpd_query::Session;
use rocpd_query::resources::STACK_BYTES;
pub use site::Content;
use site::Site;

/// How soon the server notices that the session has been cancelled.
const PATIENCE: Duration = Duration::from_millis(50);

/// A port that is bound, and the secret that opens it.
pub struct Viewer {
    listener: TcpListener,
    port: u16,
    secret: Secret,
}

impl Viewer {
    /// Listens on loopback only. Port 0 is any free one.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        Ok(Self { port: listener.local_addr()?.port(), listener, secret: Secret::new() })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Whoever has it can read the profiles.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}{}/", self.port, self.secret.path())
    }

    /// Answers until the session's monitor is cancelled.
    pub fn serve(self, session: Session, content: Content) -> io::Result<()> {
        let monitor = session.monitor().clone();
        let router =
            guard::protect(routes::all(Arc::new(Site::new(session, content))), self.secret);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_stack_size(STACK_BYTES)
            .build()?;
        let served = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            // A frame is small, and somebody is waiting for it.
            let listener =
                axum::serve::ListenerExt::tap_io(listener, |it| drop(it.set_nodelay(true)));
            let cancelled = async {
                while monitor.check().is_ok() {
                    tokio::time::sleep(PATIENCE).await;
                }
            };
            tokio::select! {
                served = axum::serve(listener, router).into_future() => served,
                () = cancelled => Ok(()),
            }
        });
        // Dropping the runtime drops the requests, which cancels their work, and waits for it.
        drop(runtime);
        served
    }
}
