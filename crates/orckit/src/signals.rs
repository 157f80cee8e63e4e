//! Ending tidily when interrupted.

/// The status of a process ended by Ctrl-C.
const INTERRUPTED: i32 = 130;

/// Makes an interruption remove unfinished outputs and end the process.
pub fn discard_outputs_on_interrupt() -> anyhow::Result<()> {
    on_interrupt(|| exit_interrupted())
}

/// Ends the process as interrupted.
pub fn exit_interrupted() -> ! {
    orckit_io::discard_outputs_and_exit(INTERRUPTED)
}

/// Runs `handler` on a thread of its own after Ctrl-C, `kill` or a closed terminal.
pub fn on_interrupt(handler: impl FnMut() + Send + 'static) -> anyhow::Result<()> {
    #[cfg(unix)]
    let under_nohup = ignore(libc::SIGHUP);
    ctrlc::set_handler(handler)?;
    #[cfg(unix)]
    {
        if under_nohup {
            ignore(libc::SIGHUP);
        }
        // A file-size limit then fails the write instead of killing the process.
        ignore(libc::SIGXFSZ);
    }
    Ok(())
}

/// Ignores a signal, and tells whether it was ignored already.
#[cfg(unix)]
fn ignore(signal: libc::c_int) -> bool {
    // SAFETY: `SIG_IGN` installs no code, so nothing runs inside a signal handler.
    unsafe { libc::signal(signal, libc::SIG_IGN) == libc::SIG_IGN }
}
