//! A program on a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use rocpd_tests::Run;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Terminal {
    child: Child,
    keyboard: File,
    arrivals: Receiver<Vec<u8>>,
    /// What has arrived since the last thing that was waited for.
    unread: Vec<u8>,
}

impl Terminal {
    pub fn start(run: Run, columns: u16) -> Self {
        let size = libc::winsize { ws_row: 50, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: the pointers are valid or null, and on success we own both descriptors.
        let opened = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), &size), 0);
            [ours, theirs].map(|descriptor| OwnedFd::from_raw_fd(descriptor))
        };
        // Unlike the originals, clones are not inherited by other tests' programs.
        let [ours, theirs] = opened.map(|descriptor| descriptor.try_clone().unwrap());
        let mut command = run.env("TERM", "xterm").into_command();
        let stream = || theirs.try_clone().unwrap();
        command.stdin(stream()).stdout(stream()).stderr(stream());
        // SAFETY: these calls are safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::setsid();
                libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY, 0);
                Ok(())
            })
        };
        let child = command.spawn().unwrap();

        let keyboard = File::from(ours);
        let (sender, arrivals) = mpsc::channel();
        let mut screen = keyboard.try_clone().unwrap();
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut bytes) {
                _ = sender.send(bytes[..length].to_vec());
            }
        });
        Self { child, keyboard, arrivals, unread: Vec::new() }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// All that arrives up to the end of `text`, escape sequences included.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> String {
        loop {
            if let Some(at) =
                self.unread.windows(text.len()).position(|bytes| bytes == text.as_bytes())
            {
                return String::from_utf8(self.unread.drain(..at + text.len()).collect()).unwrap();
            }
            let Ok(bytes) = self.arrivals.recv_timeout(PATIENCE) else {
                panic!("no {text:?} in {:?}", String::from_utf8_lossy(&self.unread));
            };
            self.unread.extend(bytes);
        }
    }

    /// The rest of the output, and how the program ended.
    pub fn finish(mut self) -> (String, ExitStatus) {
        loop {
            match self.arrivals.recv_timeout(PATIENCE) {
                Ok(bytes) => self.unread.extend(bytes),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
                Err(_) => panic!("it hangs after {:?}", String::from_utf8_lossy(&self.unread)),
            }
        }
        (String::from_utf8_lossy(&self.unread).into_owned(), self.child.wait().unwrap())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// What stays on the screen: no colours, and no line that was overwritten.
pub fn visible(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    text.extend(
        pieces.filter_map(|piece| Some(piece.split_once(|c: char| c.is_ascii_alphabetic())?.1)),
    );
    text.split("\r\n").map(|line| line.rsplit('\r').next().unwrap()).collect::<Vec<_>>().join("\n")
}
