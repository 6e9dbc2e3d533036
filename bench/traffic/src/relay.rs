//! Relays connections to a loopback port, and delays what they carry as a distant network would.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

/// Prints its port and serves until standard input closes.
pub async fn serve(target: u16, round_trip: Duration) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    println!("{}", listener.local_addr()?.port());
    tokio::spawn(accept(listener, target, round_trip / 2));
    tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
    Ok(())
}

async fn accept(listener: TcpListener, target: u16, delay: Duration) -> Result<()> {
    loop {
        let (client, _) = listener.accept().await?;
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, target)).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (client, server) = (client.into_split(), server.into_split());
        tokio::spawn(carry(client.0, server.1, delay));
        tokio::spawn(carry(server.0, client.1, delay));
    }
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: Duration) -> Result<()> {
    let (sender, mut on_the_way) = mpsc::unbounded_channel::<(Instant, Vec<u8>)>();
    tokio::spawn(async move {
        while let Some((due_at, bytes)) = on_the_way.recv().await {
            sleep_until(due_at).await;
            to.write_all(&bytes).await?;
        }
        anyhow::Ok(())
    });
    let mut buffer = vec![0; 256 * 1024];
    loop {
        match from.read(&mut buffer).await? {
            0 => return Ok(()),
            count => sender.send((Instant::now() + delay, buffer[..count].to_vec()))?,
        }
    }
}
