//! The server that `rocpd worker` runs.

use std::fmt::Display;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use datafusion::config::ExecutionOptions;
use datafusion::execution::{FunctionRegistry, SessionState, SessionStateBuilder};
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion_distributed::{
    BroadcastExec, DistributedExt, WorkerPlanRewriteEvent, WorkerPlanRewriteEventResponse,
    WorkerQueryContext,
};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use super::channels::{Channels, Greeting, PING_INTERVAL, PING_TIMEOUT, version};
use super::codec::{Codec, FUNCTIONS};
use super::token::Token;
use super::wrapper::Wrapper;
use crate::execution::{self, Plan};
use crate::resources::{Resources, start_threads};
use crate::{ErrandRunner, Error, Monitor, Options, Result, S3Access, expressions};

/// A plan holds the description of its recordings, and the rows of the client's tables.
const MAX_REQUEST_BYTES: usize = 1 << 30;

/// Runs parts of the plans of sessions that name it in [`Options::workers`].
pub struct Worker {
    listener: TcpListener,
    address: SocketAddr,
    token: Token,
    resources: Resources,
    monitor: Monitor,
    errands: Arc<Vec<ErrandRunner>>,
}

impl Worker {
    /// Listens on `HOST:PORT`. Of the options it takes the token, threads, memory and monitor.
    ///
    /// # Errors
    /// Fails if there is no token, or if the address cannot be listened on.
    pub fn bind(address: &str, options: &Options) -> Result<Self> {
        let token = Token::load(options.token_file.as_deref())?;
        let bound = TcpListener::bind(address).and_then(|listener| {
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?, listener))
        });
        let (address, listener) =
            bound.map_err(|error| Error::Failed(format!("cannot listen on {address}: {error}")))?;
        let resources = Resources::new(options.threads, options.memory_limit);
        Ok(Self {
            listener,
            address,
            token,
            resources,
            monitor: options.monitor.clone(),
            errands: Arc::default(),
        })
    }

    /// Lets it run these kinds of errands too.
    #[must_use]
    pub fn with_errands(self, runners: Vec<ErrandRunner>) -> Self {
        Self { errands: Arc::new(runners), ..self }
    }

    /// `HOST:PORT` as clients can name it, with the port that the system chose for port 0.
    pub fn address(&self) -> String {
        match hostname::get() {
            Ok(host) if self.address.ip().is_unspecified() => {
                format!("{}:{}", host.display(), self.address.port())
            }
            _ => self.address.to_string(),
        }
    }

    /// Serves requests until the monitor is cancelled.
    pub fn serve(self) -> Result<()> {
        let address: Arc<str> = self.address().into();
        let Self { listener, token, resources, monitor, errands, .. } = self;
        let failed = |error: &dyn Display| Error::Failed(format!("the worker failed: {error}"));
        let threads = resources.threads;
        let local = execution::session_state(&resources)?;
        let (execution, channels) =
            (local.config_options().execution.clone(), Channels::new(&token));
        let session = move |WorkerQueryContext { mut builder, .. }| {
            builder.config().get_or_insert_default().set_extension(errands.clone());
            std::future::ready(task_state(builder, &execution, &channels, address.clone()))
        };
        let greeting = serde_json::json!(Greeting { version: version(), threads });
        let service = datafusion_distributed::Worker::from_session_builder(session)
            .with_runtime_env(local.runtime_env().clone())
            .with_version(greeting.to_string())
            .into_worker_server()
            .max_decoding_message_size(MAX_REQUEST_BYTES);
        // Scans block their threads, so one more keeps the connections alive.
        let runtime = start_threads(threads + 1)?;
        let served = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).map_err(|e| failed(&e))?;
            let server = Server::builder()
                .tls_config(token.for_server())
                .map_err(|error| failed(&error))?
                .http2_keepalive_interval(Some(PING_INTERVAL))
                .http2_keepalive_timeout(Some(PING_TIMEOUT))
                .add_service(service)
                .serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true)));
            tokio::select! {
                ended = server => ended.map_err(|error| failed(&error)),
                () = monitor.cancelled() => Ok(()),
            }
        });
        runtime.shutdown_timeout(std::time::Duration::from_millis(500));
        served
    }
}

fn task_state(
    mut builder: SessionStateBuilder,
    execution: &ExecutionOptions,
    channels: &Channels,
    address: Arc<str>,
) -> datafusion::error::Result<SessionState> {
    builder.config().get_or_insert_default().options_mut().execution = execution.clone();
    let rewrite = move |event: WorkerPlanRewriteEvent| {
        finish(event.plan, address.clone()).map(WorkerPlanRewriteEventResponse::new)
    };
    let mut state = builder
        // How S3 is reached is part of each request.
        .with_distributed_user_codec(Codec::Stage(S3Access::default()))
        .with_distributed_channel_resolver(channels.clone())
        .with_distributed_worker_plan_rewrite_handler(rewrite)
        .build();
    for function in FUNCTIONS.iter() {
        state.register_udf(function.clone())?;
    }
    for aggregate in expressions::aggregate_functions() {
        state.register_udaf(aggregate)?;
    }
    Ok(state)
}

fn finish(task: Plan, address: Arc<str>) -> datafusion::error::Result<Plan> {
    let finish = |plan| Ok(Wrapper::reporting_for(address, execution::finish_partitions(plan)?));
    // The library replaces such a head by one that suits the task's readers.
    if task.is::<RepartitionExec>() || task.is::<BroadcastExec>() {
        let input = finish(task.children()[0].clone())?;
        return replace_children_if_necessary(task, vec![input]);
    }
    finish(task)
}
