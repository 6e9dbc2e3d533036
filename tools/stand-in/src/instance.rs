//! Each request gets a fresh instance, which may go on working after it has answered.

use std::sync::Arc;

use anyhow::Result;
use hyper::{Request, Response, StatusCode, body::Incoming};
use wasmtime::{
    Store, StoreLimits, StoreLimitsBuilder,
    component::{Component, HasSelf, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{
    WasiHttpCtx,
    p2::{
        WasiHttpCtxView, WasiHttpView,
        bindings::{ProxyPre, http::types::Scheme},
        body::HyperOutgoingBody,
    },
};

use self::fermyon::spin::variables;
use crate::{App, outbound::Hooks};

wasmtime::component::bindgen!({
    world: "imports",
    imports: { "spin:postgres/postgres": async | trappable },
    with: { "spin:postgres/postgres.connection": deadpool_postgres::Object },
});

pub struct Instance {
    pub app: Arc<App>,
    pub table: ResourceTable,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    hooks: Hooks,
    limits: StoreLimits,
}

pub fn link(component: &Component) -> Result<ProxyPre<Instance>> {
    let mut linker = Linker::new(component.engine());
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    Imports::add_to_linker::<_, HasSelf<_>>(&mut linker, |instance| instance)?;
    Ok(ProxyPre::new(linker.instantiate_pre(component)?)?)
}

pub async fn handle(
    app: Arc<App>,
    request: Request<Incoming>,
) -> Result<Response<HyperOutgoingBody>> {
    let instance = Instance {
        app: app.clone(),
        table: ResourceTable::new(),
        wasi: WasiCtx::builder().inherit_stdout().inherit_stderr().build(),
        http: WasiHttpCtx::new(),
        hooks: Hooks(app.clone()),
        limits: StoreLimitsBuilder::new()
            .memory_size(app.max_instance_memory)
            .trap_on_grow_failure(true)
            .build(),
    };
    let mut store = Store::new(app.component.engine(), instance);
    store.limiter(|instance| &mut instance.limits);
    let (sender, answer) = tokio::sync::oneshot::channel();
    let request = store
        .data_mut()
        .http()
        .new_incoming_request(Scheme::Http, request)?;
    let outparam = store.data_mut().http().new_response_outparam(sender)?;

    // A thread of its own keeps a busy guest from stalling the requests that it has handed over.
    let runtime = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || {
        let ended = runtime.block_on(async {
            let proxy = app.component.instantiate_async(&mut store).await?;
            proxy
                .wasi_http_incoming_handler()
                .call_handle(&mut store, request, outparam)
                .await
        });
        if let Err(error) = ended {
            eprintln!("The component trapped: {error:?}");
        }
    });
    match answer.await {
        Ok(Ok(response)) => Ok(response),
        _ => Ok(Response::builder()
            .status(StatusCode::INTERNAL_SERVER_ERROR)
            .body(HyperOutgoingBody::default())?),
    }
}

impl WasiView for Instance {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi,
            table: &mut self.table,
        }
    }
}

impl WasiHttpView for Instance {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView {
            ctx: &mut self.http,
            table: &mut self.table,
            hooks: &mut self.hooks,
        }
    }
}

impl variables::Host for Instance {
    fn get(&mut self, name: String) -> Result<String, variables::Error> {
        self.app
            .manifest
            .variables
            .get(&name)
            .cloned()
            .ok_or(variables::Error::Undefined(name))
    }
}
