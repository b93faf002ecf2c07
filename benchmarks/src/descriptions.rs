//! The description tables. A row is written when an event first refers to it.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::profile::stable_hash;
use crate::rows::{Rows, cells};
use crate::{Producer, Profile, Result};

const PARENT_PID: i64 = 1;
const LOAD_BASE: i64 = 0x7f00_0000_0000;
const CODE_OBJECT_SIZE: i64 = 0x10_0000;
const FIRST_COUNTER_HANDLE: i64 = 4096;

/// What a description row is known by.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Thread(i64),
    Gpu(i64),
    Queue(i64),
    Stream(i64),
    CodeObject { gpu: i64 },
    Track { name_id: i64, thread: Option<i64> },
    Counter(String),
    Metric(String, i64),
}

pub(crate) struct Descriptions<'c> {
    pub(crate) rows: Rows<'c>,
    pub(crate) profile: &'c Profile,
    pub(crate) nid: i64,
    ids: HashMap<Key, i64>,
    strings: HashMap<String, i64>,
    /// By GPU, then by name.
    symbols: HashMap<i64, HashMap<String, i64>>,
}

impl<'c> Descriptions<'c> {
    /// Describes the host, the process and the agents.
    pub(crate) fn start(rows: Rows<'c>, profile: &'c Profile) -> Result<Self> {
        let hash = (stable_hash(&profile.host) >> 1) as i64;
        let nid = match profile.producer {
            Producer::Rocprofv3 => hash % i64::from(u32::MAX),
            Producer::Systems => hash,
        };
        let mut this = Self {
            rows,
            profile,
            nid,
            ids: HashMap::new(),
            strings: HashMap::new(),
            symbols: HashMap::new(),
        };
        this.string("")?;
        this.rows.insert("info_node", &cells! {
            id: nid, hash: hash, machine_id: format!("{hash:032x}"), system_name: "Linux", hostname: profile.host,
            release: "6.8.0", version: "#1 SMP", hardware_name: "x86_64", domain_name: "(none)",
        })?;
        let environment: Map<String, Value> = profile
            .environment
            .iter()
            .map(|(name, value)| (name.clone(), value.as_str().into()))
            .collect();
        this.rows.insert("info_process", &cells! {
            id: profile.pid, nid: nid, ppid: PARENT_PID, pid: profile.pid, command: profile.command,
            environment: Value::Object(environment).to_string(),
        })?;
        this.describe_agent(None)?;
        for gpu in 0..profile.gpus {
            this.agent(Some(gpu))?;
        }
        this.queue(0)?;
        this.stream(0)?;
        Ok(this)
    }

    /// Picks one of two values by the profile's producer.
    pub(crate) fn styled<T>(&self, rocprofv3: T, systems: T) -> T {
        match self.profile.producer {
            Producer::Rocprofv3 => rocprofv3,
            Producer::Systems => systems,
        }
    }

    fn once(&mut self, key: Key, describe: impl FnOnce(&mut Self) -> Result<i64>) -> Result<i64> {
        if let Some(id) = self.ids.get(&key) {
            return Ok(*id);
        }
        let id = describe(self)?;
        self.ids.insert(key, id);
        Ok(id)
    }

    fn count(&self, kind: impl Fn(&Key) -> bool) -> i64 {
        self.ids.keys().filter(|key| kind(key)).count() as i64
    }

    pub(crate) fn string(&mut self, text: &str) -> Result<i64> {
        if let Some(id) = self.strings.get(text) {
            return Ok(*id);
        }
        let id = self.rows.insert("string", &cells! { string: text })?;
        self.strings.insert(text.to_owned(), id);
        Ok(id)
    }

    /// The row of an OS thread, or of the main thread.
    pub(crate) fn thread(&mut self, tid: Option<i64>) -> Result<i64> {
        let tid = tid.unwrap_or(self.profile.pid);
        self.once(Key::Thread(tid), |this| {
            let (id, name, time) = this.styled((Some(tid), None, None), (None, Some(format!("Thread {tid}")), Some(0)));
            this.rows.insert("info_thread", &cells! {
                id: id, nid: this.nid, ppid: PARENT_PID, pid: this.profile.pid, tid: tid, name: name, start: time, end: time,
            })
        })
    }

    /// The row of a GPU, or of the CPU.
    pub(crate) fn agent(&mut self, gpu: Option<i64>) -> Result<i64> {
        match gpu {
            Some(index) => self.once(Key::Gpu(index), |this| this.describe_agent(gpu)),
            None => Ok(self.styled(0, 1)),
        }
    }

    fn describe_agent(&mut self, gpu: Option<i64>) -> Result<i64> {
        let index = gpu.map_or(0, |gpu| gpu + 1);
        let record = self.agent_record(gpu);
        let text = |key: &str| record[key].as_str().unwrap_or_default().to_owned();
        self.rows.insert("info_agent", &cells! {
            id: self.styled(index, index + 1), nid: self.nid, pid: self.profile.pid, type: gpu.map_or("CPU", |_| "GPU"),
            absolute_index: index, logical_index: index, type_index: gpu.unwrap_or(0), uuid: record["device_id"].as_i64(),
            name: text("name"), model_name: text("model_name"), vendor_name: text("vendor_name"),
            product_name: text("product_name"), user_name: text("product_name"),
            extdata: self.styled(record.to_string(), "{}".to_owned()),
        })
    }

    fn agent_record(&self, gpu: Option<i64>) -> Value {
        let index = gpu.map_or(0, |gpu| gpu + 1);
        let on_gpu = |value: i64| gpu.map_or(0, |_| value);
        let caches: Vec<Value> = (0..on_gpu(self.profile.caches_per_gpu.into()))
            .map(|cache| {
                json!({
                    "processor_id_low": 0x8000_1000 + cache, "size": 32, "level": 1, "cache_line_size": 128,
                    "cache_lines_per_tag": 0, "association": 0, "latency": 0,
                    "type": {"Data": 1, "Instruction": 0, "CPU": 0, "HSACU": 1},
                })
            })
            .collect();
        let (name, product, vendor) = match gpu {
            Some(_) => ("gfx942", "Synthetic GPU", "AMD"),
            None => ("Synthetic CPU", "Synthetic CPU", "CPU"),
        };
        json!({
            "size": 312, "id": {"handle": agent_handle(gpu)}, "type": 1 + on_gpu(1), "cpu_cores_count": 64 - on_gpu(64),
            "simd_count": on_gpu(1216), "caches_count": caches.len(), "max_waves_per_simd": on_gpu(8),
            "lds_size_in_kb": on_gpu(64), "wave_front_size": on_gpu(64), "num_xcc": on_gpu(8), "cu_count": on_gpu(304),
            "simd_per_cu": on_gpu(4), "gfx_target_version": on_gpu(90402), "vendor_id": on_gpu(4098),
            "device_id": on_gpu(29857), "workgroup_max_size": on_gpu(1024), "grid_max_size": on_gpu(u32::MAX.into()),
            "hive_id": gpu.map_or(0, |_| 0xd1ce_0000_0000_0001_u64), "gpu_id": on_gpu(50_000 + index),
            "name": name, "vendor_name": vendor, "product_name": product, "model_name": "synthetic",
            "node_id": index, "logical_node_id": index, "logical_node_type_id": gpu.unwrap_or(0),
            "mem_banks": [], "caches": caches, "io_links": [], "gpu_index": gpu.unwrap_or(-1),
        })
    }

    pub(crate) fn queue(&mut self, handle: i64) -> Result<i64> {
        self.once(Key::Queue(handle), |this| {
            let serial = this.count(|key| matches!(key, Key::Queue(1..)));
            let name = this.styled(format!("Queue {serial}"), format!("Queue {{{handle}}}"));
            this.describe_lane(
                "info_queue",
                handle,
                if handle == 0 { "Default Queue" } else { &name },
            )
        })
    }

    pub(crate) fn stream(&mut self, handle: i64) -> Result<i64> {
        self.once(Key::Stream(handle), |this| {
            let name = format!(
                "Stream {}",
                this.styled(this.count(|key| matches!(key, Key::Stream(1..))), handle)
            );
            this.describe_lane(
                "info_stream",
                handle,
                if handle == 0 { "Default Stream" } else { &name },
            )
        })
    }

    fn describe_lane(&mut self, table: &'static str, handle: i64, name: &str) -> Result<i64> {
        self.rows
            .insert(table, &cells! { id: handle, nid: self.nid, pid: self.profile.pid, name: name })
    }

    pub(crate) fn track(&mut self, name: &str, thread: Option<i64>) -> Result<i64> {
        let name_id = self.string(name)?;
        self.once(Key::Track { name_id, thread }, |this| {
            this.rows.insert(
                "track",
                &cells! { nid: this.nid, pid: this.profile.pid, tid: thread, name_id: name_id },
            )
        })
    }

    /// The one code object that holds a GPU's kernels. It was loaded from memory.
    fn code_object(&mut self, gpu: i64) -> Result<i64> {
        self.once(Key::CodeObject { gpu }, |this| {
            let id = 1 + this.count(|key| matches!(key, Key::CodeObject { .. }));
            let agent_id = this.agent(Some(gpu))?;
            let uri = format!("memory://{}#offset=0x1000&size={CODE_OBJECT_SIZE}", this.profile.pid);
            let record = json!({
                "size": 88, "code_object_id": id, "agent_id": {"handle": agent_handle(Some(gpu))}, "uri": uri,
                "load_base": LOAD_BASE, "load_size": CODE_OBJECT_SIZE, "load_delta": LOAD_BASE,
                "storage_type": 2, "memory_base": 0x1000, "memory_size": CODE_OBJECT_SIZE,
            });
            this.rows.insert("info_code_object", &cells! {
                id: id, nid: this.nid, pid: this.profile.pid, agent_id: agent_id, uri: uri, load_base: LOAD_BASE,
                load_size: CODE_OBJECT_SIZE, load_delta: LOAD_BASE, storage_type: this.styled(None, Some("MEMORY")),
                extdata: this.styled(record, json!({})).to_string(),
            })
        })
    }

    pub(crate) fn symbol(
        &mut self,
        name: &str,
        mangled_name: Option<&str>,
        gpu: i64,
    ) -> Result<i64> {
        if let Some(id) = self.symbols.get(&gpu).and_then(|symbols| symbols.get(name)) {
            return Ok(*id);
        }
        let id = 1 + self.symbols.values().map(HashMap::len).sum::<usize>() as i64;
        let code_object_id = self.code_object(gpu)?;
        let mangled_name = mangled_name.map_or_else(|| format!("{name}.kd"), str::to_owned);
        let descriptor = LOAD_BASE + 64 * id;
        let vgpr_count = 8 * (1 + stable_hash(name) % 16) as i64;
        let record = json!({
            "size": 88, "kernel_id": id, "code_object_id": code_object_id, "kernel_name": mangled_name,
            "kernel_object": descriptor, "kernarg_segment_size": 64, "kernarg_segment_alignment": 16,
            "group_segment_size": 0, "private_segment_size": 0, "sgpr_count": 32, "arch_vgpr_count": vgpr_count,
            "accum_vgpr_count": 0, "kernel_code_entry_byte_offset": 4096, "kernel_address": {"handle": descriptor + 4096},
            "formatted_kernel_name": name, "demangled_kernel_name": name, "truncated_kernel_name": truncated(name),
        });
        self.rows.insert("info_kernel_symbol", &cells! {
            id: id, nid: self.nid, pid: self.profile.pid, code_object_id: code_object_id, kernel_name: mangled_name,
            display_name: name, kernel_object: descriptor, kernarg_segment_size: 64, kernarg_segment_alignment: 16,
            group_segment_size: 0, private_segment_size: 0, sgpr_count: 32, arch_vgpr_count: vgpr_count,
            accum_vgpr_count: 0, extdata: self.styled(record, json!({})).to_string(),
        })?;
        self.symbols.entry(gpu).or_default().insert(name.to_owned(), id);
        Ok(id)
    }

    /// A hardware counter. Its one definition names the first GPU that it was read on.
    pub(crate) fn counter(&mut self, name: &str, gpu: i64) -> Result<i64> {
        self.once(Key::Counter(name.to_owned()), |this| {
            let id = FIRST_COUNTER_HANDLE + this.count(|key| matches!(key, Key::Counter(_) | Key::Metric(..)));
            let agent_id = this.agent(Some(gpu))?;
            this.rows.insert("info_pmc", &cells! {
                id: this.styled(Some(id), None), nid: this.nid, pid: this.profile.pid, agent_id: agent_id, target_arch: "GPU",
                name: name, symbol: name, description: format!("Synthetic counter {name}"), component: "rocm",
                value_type: "ABS", block: name.split('_').next(), expression: "", is_constant: 0, is_derived: 0,
                extdata: this.styled(this.agent_record(Some(gpu)), json!({})).to_string(),
            })
        })
    }

    pub(crate) fn metric(&mut self, name: &str, units: &str, gpu: i64) -> Result<i64> {
        self.once(Key::Metric(name.to_owned(), gpu), |this| {
            let agent_id = this.agent(Some(gpu))?;
            this.rows.insert("info_pmc", &cells! {
                nid: this.nid, pid: this.profile.pid, agent_id: agent_id, target_arch: "GPU", name: name, symbol: name,
                description: format!("Synthetic metric {name}"), units: units, value_type: "ABS", is_constant: 0, is_derived: 0,
            })
        })
    }
}

fn agent_handle(gpu: Option<i64>) -> i64 {
    100 + gpu.map_or(0, |gpu| gpu + 1)
}

/// A function's name without its return type, namespaces, template arguments and parameters.
fn truncated(name: &str) -> &str {
    let head = name.split(['<', '(']).next().unwrap_or(name);
    head.rsplit([':', ' ']).next().unwrap_or(head)
}
