"""A double of a vCenter's SOAP API: sessions, inventory, paged properties, and slow tasks."""

import threading
import uuid
from datetime import UTC, datetime

from pyVmomi import vim, vmodl

from tests.machines.vsphere.inventory import Thing, Vm, invalid
from tests.machines.vsphere.rest import Rest

USER, PASSWORD = "boatyard@vsphere.local", "c0rrect&<horse>"
NO_MEMORY = "The available Memory resources in the parent resource pool are insufficient"
PAGE = 3
Collector = vmodl.query.PropertyCollector


class Vcenter:
    def __init__(self, guests):
        self.guests, self.lock, self.rest = guests, threading.RLock(), Rest(self, USER, PASSWORD)
        self.things, self.sessions, self.pages, self.calls = {}, set(), {}, []
        self.pending, self.held, self.denied, self.full = [], set(), {}, False
        self.datacenter = self.add(vim.Datacenter, "dc", None)
        vm, host, store, network = (
            self.add(vim.Folder, name, self.datacenter)
            for name in ("vm", "host", "datastore", "network")
        )
        self.folder = self.add(vim.Folder, "k8s", vm)
        self.template = self.keep(Vm("ubuntu", self.add(vim.Folder, "templates", vm)))
        for name in ("east", "west"):
            cluster = self.add(vim.ClusterComputeResource, name, host)
            self.add(vim.ResourcePool, "k8s", self.add(vim.ResourcePool, "Resources", cluster))
            self.add(vim.HostSystem, f"esx-{name}", cluster)
        self.add(vim.Datastore, "ssd", store)
        pod = self.add(vim.StoragePod, "pod", store)
        for name, free, mode in (("small", 1, "normal"), ("big", 5, "normal"), ("down", 9, "in")):
            summary = vim.Datastore.Summary(
                name=name, url="", capacity=9, freeSpace=free, accessible=True, type="VMFS"
            )
            summary.maintenanceMode = "inMaintenance" if mode == "in" else mode
            self.add(vim.Datastore, name, pod, summary=summary)
        self.add(vim.Network, "VM Network", network)
        switch = self.add(vim.DistributedVirtualSwitch, "dvs", network, uuid="50 2a")
        links = {"key": "dvportgroup-9", "config.distributedVirtualSwitch": switch.ref}
        self.add(vim.dvs.DistributedVirtualPortgroup, "nodes", network, **links)
        field = vim.CustomFieldsManager.FieldDef(key=1, name="team", type=str)
        self.fields = self.add(vim.CustomFieldsManager, "", None, field=type(field).Array([field]))

    def add(self, kind, name, parent, **properties):
        return self.keep(Thing(kind, name, parent, **properties))

    def keep(self, thing):
        self.things[thing.ref._moId] = thing
        return thing

    def thing(self, ref):
        if ref._moId not in self.things:
            said = f"The object '{ref}' has already been deleted or has not been completely created"
            raise vmodl.fault.ManagedObjectNotFound(msg=said, obj=ref)
        return self.things[ref._moId]

    @property
    def vms(self):
        things = list(self.things.values())
        return [each for each in things if isinstance(each, Vm) and each is not self.template]

    def call(self, session, method, this, arguments):
        self.calls.append(method)
        if method == "RetrievePropertiesEx" and session not in self.sessions:
            return self._unauthenticated(**arguments)
        if session not in self.sessions and method not in ("RetrieveServiceContent", "Login"):
            raise self._not_authenticated()
        if privilege := self.denied.get(method):
            said = "Permission to perform this operation was denied."
            raise vim.fault.NoPermission(msg=said, object=this, privilegeId=privilege)
        if method == "Logout":
            return self.sessions.remove(session)
        self.advance()
        if not isinstance(this, vim.VirtualMachine):
            return getattr(self, method)(**arguments)
        if (vm := self.thing(this)).copying:
            raise vim.fault.InvalidState(msg="The operation is not allowed in the current state.")
        if not method.endswith("_Task"):
            return getattr(self, method)(vm, **arguments)
        task = self.add(vim.Task, method, None)
        task.own["info"] = vim.TaskInfo(
            key=task.ref._moId,
            task=task.ref,
            descriptionId=method,
            state="queued",
            cancelled=False,
            cancelable=False,
            reason=vim.TaskReasonSystem(),
            queueTime=datetime.now(UTC),
            eventChainId=1,
        )
        vm.tasks.append(task.ref)
        self.pending.append((task, self._steps(getattr(self, method), vm, arguments)))
        return task.ref

    def advance(self):
        """Time passes by calls: each takes every task a step further, unless its kind is held."""
        for task, steps in [each for each in self.pending if each[0].name not in self.held]:
            info = task.own["info"]
            try:
                info.state = next(steps, "success")
            except vmodl.MethodFault as fault:
                info.state, info.error = "error", fault
            if info.state != "running":
                self.pending.remove((task, steps))

    def _steps(self, work, vm, arguments):
        self.thing(vm.ref)
        yield from work(vm, **arguments) or ()

    def _not_authenticated(self):
        return vim.fault.NotAuthenticated(
            msg="The session is not authenticated.",
            object=self.folder.ref,
            privilegeId="System.View",
        )

    def _unauthenticated(self, specSet, options):
        missing = [Collector.MissingProperty(path="name", fault=self._not_authenticated())]
        content = Collector.ObjectContent(obj=specSet[0].objectSet[0].obj, missingSet=missing)
        return Collector.RetrieveResult(objects=[content])

    def RetrieveServiceContent(self):
        texts = ("name", "fullName", "vendor", "version", "build", "osType", "productLineId")
        about = dict.fromkeys(texts, "double") | {"apiVersion": "7.0.0.0", "instanceUuid": "vc-1"}
        return vim.ServiceInstanceContent(
            rootFolder=vim.Folder("group-d1"),
            propertyCollector=Collector("propertyCollector"),
            about=vim.AboutInfo(apiType="VirtualCenter", **about),
            sessionManager=vim.SessionManager("SessionManager"),
            searchIndex=vim.SearchIndex("SearchIndex"),
            customFieldsManager=self.fields.ref,
        )

    def Login(self, userName, password):
        if (userName, password) != (USER, PASSWORD):
            said = "Cannot complete login due to an incorrect user name or password."
            raise vim.fault.InvalidLogin(msg=said)
        self.sessions.add(key := str(uuid.uuid4()))
        texts = dict.fromkeys(("userName", "fullName", "locale", "messageLocale"), userName)
        times = dict.fromkeys(("loginTime", "lastActiveTime"), datetime.now(UTC))
        return vim.UserSession(key=key, extensionSession=False, **texts, **times)

    def FindByInventoryPath(self, inventoryPath):
        return next((t.ref for t in self.things.values() if t.path == inventoryPath), None)

    def FindByUuid(self, uuid, vmSearch, instanceUuid):
        assert vmSearch
        if not instanceUuid:
            return next((vm.ref for vm in self.vms if vm.uuid == uuid), None)
        return next((v.ref for v in self.vms if v.instance_uuid == uuid and not v.copying), None)

    def FindByIp(self, ip, vmSearch):
        return next((vm.ref for vm in self.vms if vm.guest and vm.guest.address == ip), None)

    def RetrievePropertiesEx(self, specSet, options):
        ((start,), (wanted,)) = specSet[0].objectSet, specSet[0].propSet
        things = [self.thing(start.obj)]
        if start.skip:
            assert [each.path for each in start.selectSet] == ["childEntity"]
            things = [each for each in self.things.values() if each.parent is things[0]]
        contents = []
        for thing in (each for each in things if isinstance(each.ref, wanted.type)):
            known = thing.properties()
            values = [(path, known[path]) for path in wanted.pathSet if known[path] is not None]
            found = [vmodl.DynamicProperty(name=path, val=value) for path, value in values]
            contents.append(Collector.ObjectContent(obj=thing.ref, propSet=found))
        return self._page(contents)

    def ContinueRetrievePropertiesEx(self, token):
        return self._page(self.pages.pop(token))

    def _page(self, contents):
        token = str(uuid.uuid4()) if contents[PAGE:] else None
        self.pages[token] = contents[PAGE:]
        return Collector.RetrieveResult(objects=contents[:PAGE], token=token) if contents else None

    def copy_of(self, source, folder, name, pool, host, datastore):
        if any(each.parent is folder and each.name == name for each in self.things.values()):
            said = f"The name '{name}' already exists."
            raise vim.fault.DuplicateName(msg=said, name=name, object=folder.ref)
        if not isinstance(pool and pool.ref, vim.ResourcePool) or len(name) > 80:
            raise invalid("spec.location.pool")
        if host and not pool.path.startswith(host.parent.path):
            raise invalid("spec.location.host")
        vm = self.keep(Vm(name, folder, source))
        vm.placed = {"pool": pool.path, "host": host and host.name, "datastore": datastore.name}
        return vm

    def CloneVM_Task(self, source, folder, name, spec):
        assert not spec.powerOn
        refs = spec.location.pool, spec.location.host, spec.location.datastore
        places = [ref and self.thing(ref) for ref in refs]
        vm = self.copy_of(source, self.thing(folder), name, *places)
        vm.copying = True
        yield "running"
        vm.reconfigure(spec.config)
        vm.copying = False

    def ReconfigVM_Task(self, vm, spec):
        vm.reconfigure(spec)

    def PowerOnVM_Task(self, vm):
        self._expect(vm, "poweredOff")
        if self.full:
            raise vim.fault.InsufficientMemoryResourcesFault(
                msg=f"{NO_MEMORY} for the operation.", unreserved=0, requested=vm.memory
            )
        vm.guest.start() if vm.guest else vm.boot(self.guests)
        vm.power = "poweredOn"

    def PowerOffVM_Task(self, vm):
        self._expect(vm, "poweredOn")
        vm.guest.stop()
        vm.power = "poweredOff"

    def ResetVM_Task(self, vm):
        self._expect(vm, "poweredOn")
        vm.guest.reboot()

    def ShutdownGuest(self, vm):
        if not vm.hangs:
            self.PowerOffVM_Task(vm)

    def Destroy_Task(self, vm):
        self._expect(vm, "poweredOff")
        if vm.guest:
            vm.guest.destroy()
        del self.things[vm.ref._moId]

    def setCustomValue(self, vm, key, value):
        if key != "team":
            raise invalid("key")
        vm.attributes[key] = value

    def _expect(self, vm, power):
        if vm.power != power:
            raise vm.wrong_state()
